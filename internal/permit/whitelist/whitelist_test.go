package whitelist

import (
	"strings"
	"testing"
)

func listOf(t *testing.T, rules string) *List {
	t.Helper()
	l := &List{}
	if err := l.AddFile([]byte(rules)); err != nil {
		t.Fatal(err)
	}
	return l
}

// pretendOS has the package compare names as it would on that system.
func pretendOS(t *testing.T, goos string) {
	was := onWindows
	onWindows = goos == "windows"
	t.Cleanup(func() { onWindows = was })
}

func TestRules(t *testing.T) {
	pretendOS(t, "linux")
	l := listOf(t, "git\n!git push\n?git commit\nnpm run * -v\n?rm\n!git reset --hard\n./build.sh\ngone")
	find := func(name string) string {
		if name == "gone" {
			return ""
		}
		return "/bin/" + name
	}
	for line, want := range map[string]string{
		"git log": "/bin/git", "/bin/git log": "/bin/git", "git log push": "/bin/git", "npm run a -v b": "/bin/npm", "./build.sh": "./build.sh",
		"git commit": "?/bin/git", "git -c a=b commit": "?/bin/git", "rm a": "?/bin/rm",
		"git push": "forbids", "git reset HEAD --hard": "forbids", "git -C dir --bare push": "forbids", "/bin/git push": "forbids",
		"npm run a": "these arguments", "npm run a b -v": "these arguments",
		"./git": "not on the whitelist", "GIT": "not on the whitelist", "./rm": "not on the whitelist", "gone": "no program of that name",
	} {
		pass, err := l.Program(strings.Fields(line), find)
		if pass.Ask {
			pass.Run = "?" + pass.Run
		}
		isRight := pass.Run == want
		if err != nil {
			isRight = strings.Contains(err.Error(), want)
		}
		if !isRight {
			t.Errorf("%s: got %q, %v; want %s", line, pass.Run, err, want)
		}
	}
}

func TestScriptsOnWindows(t *testing.T) {
	pretendOS(t, "windows")
	l := listOf(t, "Git.EXE\nnpm\n!git push\nGet-ChildItem")
	find := func(name string) string { return map[string]string{"git": `C:\G's\git.exe`, "npm": `C:\npm.cmd`}[name] }
	for _, c := range []struct{ shell, script, want string }{
		{"pwsh", `GIT.exe log "a b" 2>&1 | get-childitem -Force`, `& 'C:\G''s\git.exe' 'log' 'a b' 2>&1|& $($env:PSModulePath = $PSHOME + '/Modules'; Get-Command -ErrorAction Stop -CommandType Cmdlet,Function,Alias get-childitem) -Force`},
		{"cmd", `git log "a&b" >out & npm test`, `"C:\G's\git.exe" log "a&b" >out&"C:\npm.cmd" test`},
		{"pwsh", `npm test 'a&calc'`, ""}, {"pwsh", `git --% push`, ""}, {"pwsh", `git 'a’; calc'`, ""},
		{"cmd", `Git.exe "push"`, ""}, {"cmd", `git "%X%"`, ""}, {"fish", `git`, ""},
	} {
		if pass, err := l.Script(c.shell, c.script, find); strings.TrimSpace(pass.Run) != c.want || (err == nil) != (c.want != "") {
			t.Errorf("%s in %s: got %q, %v", c.script, c.shell, pass.Run, err)
		}
	}
}

func TestBadRulesNameTheirLine(t *testing.T) {
	for _, rule := range []string{"!", "git 'a", "a,b", "*", "git a*", "git log | cat", "a\x00"} {
		if err := new(List).AddFile([]byte("# a comment\r\nls\r\n" + rule)); err == nil || !strings.HasPrefix(err.Error(), "3: ") {
			t.Errorf("%q: %v", rule, err)
		}
	}
}

// PowerShell ends a string at a curly quote too. If one in a program's path were not doubled, the
// quotes after it would pair up the other way round, and an argument would be read as code.
func TestCurlyQuoteInAProgramsPath(t *testing.T) {
	pretendOS(t, "windows")
	find := func(string) string { return `C:\Users\O’Brien\git.exe` }
	pass, err := listOf(t, "git").Script("pwsh", `git log`, find)
	if want := `& 'C:\Users\O’’Brien\git.exe' 'log'` + "\n"; pass.Run != want || err != nil {
		t.Errorf("got %q, %v; want %q", pass.Run, err, want)
	}
}

func TestRestrictionsAreReadAsMeant(t *testing.T) {
	pretendOS(t, "linux")
	find := func(name string) string { return "/bin/" + name }
	for rule, call := range map[string]string{
		"!git push,": "push", "!git push;": "push", "!git push.": "push", "!Git push": "push", "!git PUSH": "push",
		"!git “push”": "push", "!git ‘push’": "push", "!git `push`": "push", `!"git push"`: "push", "!“git push”": "push",
		"!git.exe push": "push", "！git push": "push", "!git\u00a0push\u200b": "push", "!git push # never": "push",
		"!git reset –hard": "reset HEAD --hard", "!git clean —fd": "clean -fd", "!git cherry‑pick": "cherry-pick",
		"!git push, !git reset": "reset", "!git push !git reset": "push", "git log, !git push": "push",
		"!git push,pull": "pull", "!git {push,pull}": "push", "!git push|pull": "pull", "?Git push,": "push",
		"!git branch -D": "branch -D",
	} {
		l := listOf(t, "git")
		if err := l.Add(rule); err != nil {
			t.Errorf("%s: %v", rule, err)
		}
		if pass, err := l.Program(strings.Fields("git "+call), find); err == nil && !pass.Ask {
			t.Errorf("%s lets git %s run", rule, call)
		}
		if pass, err := l.Program([]string{"git", "branch", "-d"}, find); err != nil || pass.Ask {
			t.Errorf("%s restricts another call: %v", rule, err)
		}
	}
	if err := new(List).Add("!git push, pull"); err == nil {
		t.Error("a list of subcommands was accepted")
	}
}
