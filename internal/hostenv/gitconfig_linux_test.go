package hostenv_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/termjail/termjail/internal/base/gitconfig"
	_ "github.com/termjail/termjail/internal/dev/seeded"
	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/jail"
)

// git runs git in a folder with only these variables, and returns what it prints.
func (s scratch) git(dir string, env []string, args ...string) string {
	s.t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		s.t.Skip("git is not installed")
	}
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = s.mkdir(dir), append([]string{"PATH=" + os.Getenv("PATH")}, env...)
	out, _ := cmd.Output() // git config fails for a key that is not set
	return strings.TrimSuffix(string(out), "\n")
}

// gitDefaults returns the text of all the git config files that commands are given.
func (s scratch) gitDefaults() (text string) {
	files, err := filepath.Glob(s.path("state/defaults/gitconfig*"))
	s.check(err)
	for _, file := range files {
		content, err := os.ReadFile(file)
		s.check(err)
		text += string(content)
	}
	return text
}

func TestGitSettingsAreReadAsGitReadsThem(t *testing.T) {
	for _, config := range []string{
		"[user]\nname = Plain Name\n",
		"\ufeff[USER] Name=One Line\r\n",
		"[user]\n name = \" kept \"  # comment\n",
		"[user]\n name = \"a;b\" \\\"é\\\\ ; comment\n",
		"[user]\n name = split \\\n line\n",
		"[user]\nname = first\nname = last\n# name = comment\n[user \"x]\"]\nname = other\n",
		"[alias]\nx = \"!a \\\n[user] name = no\"\n[user]\nuseConfigOnly\nname = yes",
		"[user]\nname = before\n[include]\npath = extra\n",
		"[include]\npath = ~/extra\npath = missing\n[user]\nname = after\n",
		"[user]\nname = private\n[includeIf \"gitdir:~/work/\"]\npath = extra\n",
		"[user]\nname = private\n[includeIf \"gitdir:./work/app/\"]\npath = extra\n",
		"[user]\nname = private\n[includeIf \"gitdir/i:WORK/\"]\npath = extra\n",
		"[user]\nname = private\n[includeIf \"gitdir:~/play/\"]\npath = extra\n",
		"[user]\nname = private\n[includeIf \"onbranch:topic\"]\npath = extra\n",
		"[user]\nname = private\n[includeIf \"onbranch:other\"]\npath = extra\n",
		"[user]\nname = private\n[includeIf \"hasconfig:remote.*.url:git@example.com:*/**\"]\npath = extra\n",
	} {
		s := newScratch(t)
		s.useAsHome()
		s.write("home/.gitconfig", config)
		s.write("home/extra", "[user]\nname = included\n")
		const app = "home/work/app"
		s.git(app, nil, "init", "-qb", "topic")
		s.git(app, nil, "remote", "add", "origin", "git@example.com:team/app")
		p, _ := s.policy(jail.Policy{Workspace: []string{s.path("home/work")}})
		want := s.git(app, []string{"HOME=" + s.path("home")}, "config", "user.name")
		if got := s.git(app, p.Env, "config", "user.name"); got != want || want == "" {
			t.Errorf("%q: commands get %q, but the user has %q", config, got, want)
		}
	}
}

func TestGitUserNameCannotAddSettings(t *testing.T) {
	s := newScratch(t)
	s.useAsHome()
	hostile := rapid.StringOfN(rapid.RuneFrom([]rune("a \t\n\"\\[]#;=é")), 1, 20, -1)
	rapid.Check(t, func(t *rapid.T) {
		want := gitconfig.Entry{Section: "user", Name: "name", Value: hostile.Draw(t, "name")}
		s.write("home/.gitconfig", gitconfig.Format(want))
		s.policy(jail.Policy{})
		got, err := gitconfig.Parse([]byte(s.gitDefaults()))
		if err != nil || len(got.Entries) != 6 || got.Entries[4] != want {
			t.Fatalf("read back %+v: %v", got, err)
		}
	})
}

func TestIncludeCycleEnds(t *testing.T) {
	s := newScratch(t)
	s.useAsHome()
	s.write("home/.gitconfig", "[include]\npath = .gitconfig\npath = .gitconfig\n[user]\nname = me\n")
	if s.policy(jail.Policy{}); !strings.Contains(s.gitDefaults(), "name = me") {
		t.Error(s.gitDefaults())
	}
}

func TestWhichGitSettingsCarryOver(t *testing.T) {
	s := newScratch(t)
	s.useAsHome()
	for setting, carriesOver := range map[string]bool{
		`[alias] lg = log --format='%h: %an <%ae>' MARK`:                 true,
		`[alias] pub = push -u origin MARK`:                              true,
		`[filter "secret"] clean = MARK %f`:                              true,
		`[merge "ours"] driver = MARK`:                                   true,
		`[http "https://MARK.example.com"] postBuffer = 9`:               true,
		`[url "https://MARK.example.com/"] insteadOf = https://a.test/`:  true,
		`[url "ssh://git@MARK.example.com/"] insteadOf = short:`:         true,
		`[url "/srv/MARK/"] insteadOf = https://a.test/`:                 true,
		`[interactive "MARK"] singleKey = true`:                          true,
		`[user] email = MARK@example.com`:                                true,
		`[url "git@MARK.example.com:"] insteadOf = https://a.test/`:      false,
		`[url "https://MARK@example.com/"] insteadOf = https://a.test/`:  false,
		`[url "https://a.test/"] insteadOf = https://me:MARK@a.test/`:    false,
		`[credential "https://a.test"] helper = !echo MARK`:              false,
		`[credential] username = MARK`:                                   false,
		`[http "https://a.test"] extraHeader = X-Custom: MARK`:           false,
		`[http] cookieFile = ~/MARK`:                                     false,
		`[http] sslKey = ~/MARK`:                                         false,
		`[http] proxy = me:MARK@proxy.test:3128`:                         false,
		`[http] proxy = MARK.test:3128`:                                  false,
		`[github] token = MARK`:                                          false,
		`[github] oauth-token = MARK`:                                    false,
		`[tokens] work = MARK`:                                           false,
		`[openai] apiKey = MARK`:                                         false,
		`[jira] pat = MARK`:                                              false,
		`[sendemail] smtpPass = MARK`:                                    false,
		`[user] signingKey = ~/.ssh/MARK`:                                false,
		`[core] sshCommand = ssh -i ~/.ssh/MARK`:                         false,
		`[core] askPass = MARK`:                                          false,
		`[sequence] editor = MARK --wait`:                                false,
		`[lfs] url = https://a.test/lfs?access_token=MARK`:               false,
		`[alias] pr = !GITHUB_TOKEN=MARK gh pr create`:                   false,
		`[alias] pr = !curl -H 'Authorization: Basic MARK' a.test`:       false,
		`[alias] pr = !curl -u me:MARK a.test`:                           false,
		`[alias] pr = !tool --api-key MARK`:                              false,
		`[tool] login = ghp_MARK01234567890123456789`:                    false,
		`[filter "crypt"] clean = openssl enc -aes128 -pass pass:MARK`:   false,
		`[includeIf "hasconfig:remote.*.url:https://MARK@a/"] path = in`: false,
	} {
		s.write("home/.gitconfig", "[includeIf \"onbranch:x\"] path = more\n"+setting+"\n")
		s.write("home/more", setting+"\n")
		s.check(os.RemoveAll(s.path("state/defaults")))
		s.policy(jail.Policy{})
		if got := strings.Count(s.gitDefaults(), "MARK"); got != map[bool]int{true: 2}[carriesOver] {
			t.Errorf("%s is there %d times", setting, got)
		}
	}
}

func TestGitConfigInTheWorkspaceNamesNoFiles(t *testing.T) {
	s := newScratch(t)
	s.useAsHome()
	private := s.write("home/private", "[user]\nemail = MARK\n")
	config := "[user]\nname = me\n[include]\npath = ~/private\n" +
		"[core]\nexcludesFile = ~/private\nattributesFile = ~/private\n"
	isShown := func() (included, ignored, granted bool) {
		p, _ := s.policy(jail.Policy{})
		return strings.Contains(s.gitDefaults(), "MARK"), strings.Contains(p.GitIgnore, "MARK"),
			slices.Contains(p.System, private)
	}
	s.link("home/.gitconfig", s.write("home/dotfiles/gitconfig", config))
	if included, ignored, granted := isShown(); !included || !ignored || !granted {
		t.Fatalf("from a file of the user's: %t, %t, %t", included, ignored, granted)
	}

	s.check(os.Remove(s.path("home/.gitconfig")))
	s.link("home/.gitconfig", s.write("ws/gitconfig", config))
	if included, ignored, granted := isShown(); included || ignored || granted {
		t.Errorf("from a file in the workspace: %t, %t, %t", included, ignored, granted)
	}
	if !strings.Contains(s.gitDefaults(), "name = me") {
		t.Error("the name is lost")
	}

	s.check(os.Remove(s.path("ws/gitconfig")))
	s.link("ws/gitconfig", private)
	if included, _, _ := isShown(); included {
		t.Error("a link in the workspace was followed")
	}
}

func TestSigningIsAskedForAsGitSeesIt(t *testing.T) {
	for _, c := range []struct {
		global, local string
		want          bool
	}{
		{global: "[commit]\ngpgSign\n", want: true},
		{local: "[tag]\ngpgSign = Yes\n", want: true},
		{global: "[includeIf \"gitdir:ws/\"]\npath = signs\n", want: true},
		{global: "[includeIf \"gitdir:other/\"]\npath = signs\n"},
		{global: "[commit]\ngpgSign = true\n", local: "[commit]\ngpgSign = false\n"},
	} {
		s := newScratch(t)
		s.useAsHome()
		s.write("home/.gitconfig", c.global)
		s.write("home/signs", "[commit]\ngpgSign = true\n")
		s.git("ws", nil, "init", "-q")
		s.write("ws/.git/config", c.local)
		p, _ := s.policy(jail.Policy{})
		if got := hostenv.RepositoryAround(s.mkdir("ws/sub")).AsksToSign(&p); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
