//go:build linux

package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// TestConfigSourcesReachTheCommand checks that flags override variables, which override the config file.
func TestConfigSourcesReachTheCommand(t *testing.T) {
	w := harness.New(t)
	w.Write(w.State+"/config.toml", "\ufeffenv = ['A=file', 'B=file', 'C=file']\r\nread-only = true\r\n")
	w.Env = append(w.Env, `TERMJAIL_ENV=["B=variable", "C=variable"]`)
	got := w.Run("echo $A $B $C; touch new", "--env", "C=flag")
	if got.Stdout != "file variable flag\n" || w.Exists("new") {
		t.Error(got)
	}
	if got := w.Run("touch new", "--read-only=false"); !w.Exists("new") {
		t.Error(got)
	}
}

// TestConfigBrokenFile checks that each command names the line of an unknown key, and suggests the right
// one.
func TestConfigBrokenFile(t *testing.T) {
	w := harness.New(t)
	file := w.Write(w.State+"/config.toml", "# limits\ntimout = 5\n")
	for _, args := range [][]string{{}, {"doctor"}, {"run", "--", "true"}} {
		expectOneLine(t, w.CLI(args...), 2, file+`:2: unknown key "timout"; did you mean "timeout"?`)
	}
}

// TestConfigUnusableWorkspace checks that a system folder, a file and an unwritable folder are refused as
// the workspace.
func TestConfigUnusableWorkspace(t *testing.T) {
	users := harness.Users()
	w := harness.NewAs(t, harness.New(t).Mode, users[len(users)-1])
	locked := w.Mkdir(w.Out + "/locked")
	if err := os.Chmod(locked, 0o555); err != nil {
		t.Fatal(err)
	}
	for dir, want := range map[string]string{
		"/":                       "system folder",
		"/etc":                    "system folder",
		w.Symlink("/usr", "link"): "system folder",
		w.Write("file", ""):       "that is a file",
		w.Path("file/sub"):        "not a directory",
		locked:                    "--read-only",
		locked + "/new":           "cannot be created",
	} {
		expectOneLine(t, w.CLI("--workspace", dir), 2, want)
	}
	if got := w.CLI("run", "--workspace", locked, "--read-only", "--", "pwd"); got.Stdout != locked+"\n" {
		t.Error(got)
	}
}

// TestConfigOddPlacesAreNeverTheWorkspace checks that a start in a system or home folder falls back to
// ~/termjail-workspace.
func TestConfigOddPlacesAreNeverTheWorkspace(t *testing.T) {
	w := harness.New(t)
	fallback := w.Home + "/termjail-workspace"
	for _, dir := range []string{"/", "/usr/bin", w.Home, w.Root} {
		cmd := w.Command(w.Binary, "run", "--", "pwd")
		cmd.Dir = dir
		if got := w.Finish(cmd); got.Stdout != fallback+"\n" || !strings.Contains(got.Stderr, fallback) {
			t.Errorf("from %s: %v", dir, got)
		}
	}
	if got := w.CLI("run", "--", "pwd"); got != (harness.Output{Stdout: w.Workspace + "\n"}) {
		t.Errorf("from a project: %v", got)
	}

	cmd := w.Command(w.Binary)
	cmd.Dir = w.Home
	s := w.Start(cmd)
	s.Handshake()
	if got := s.MustRun("pwd"); got != fallback+"\n" || !strings.Contains(s.Initialized.Instructions, "the home folder") {
		t.Errorf("the server works in %q, and says %q", got, s.Initialized.Instructions)
	}
}

func TestConfigWorkspaceThroughALink(t *testing.T) {
	harness.Each(t, harness.Modes(), func(t *testing.T, w *harness.World) {
		target := w.Mkdir(w.Root + "/a b é")
		link := w.Symlink(target, w.Root+"/link")
		w.MustOutside(harness.Quote("cp", w.Binary, target+"/termjail"))
		args := slices.Concat([]string{"run", "--workspace", link}, w.ModeFlags(),
			[]string{"--", "touch", "one", link + "/two", target + "/three"})
		got := w.Finish(w.Command(target+"/termjail", args...))
		if got.Code != 0 || !w.Exists(target+"/one") || !w.Exists(target+"/two") || !w.Exists(target+"/three") {
			t.Error(got)
		}
	})
}

func TestConfigHidesByPathAndHidesATemplate(t *testing.T) {
	w := harness.NewAs(t, harness.Full, harness.Users()[0])
	files := []string{".env.example", ".env.sample", "notes", "sub/notes", ".env", "sub/.env"}
	for _, name := range files {
		w.Write(name, name+"\n")
	}
	got := w.Run("cat "+strings.Join(files, " "), "--hide", ".env.example", w.Path("notes"), "--reveal", "./.env")
	withoutStandIns := regexp.MustCompile(`(?m)^#.*\n`).ReplaceAllString(got.Stdout, "")
	if withoutStandIns != ".env.sample\nsub/notes\n.env\n" {
		t.Error(got)
	}
}

func TestConfigAndStateStayOutOfAGrantedHome(t *testing.T) {
	w := harness.NewAs(t, harness.Full, harness.Users()[0])
	w.Env = append(w.Env, "TERMJAIL_HOME=")
	script := harness.Quote("cat", w.Write(w.Home+"/plain", "plain\n"),
		w.Write(w.Home+"/.config/termjail/config.toml", "# config\n"),
		w.Write(w.Home+"/.local/state/termjail/other/file", "state\n"))
	w.MustOutside(script)
	if got := w.Run(script, "--allow-read", "~"); got.Stdout != "plain\n" {
		t.Error(got)
	}
	expectOneLine(t, w.Run("true", "--allow-write", "~"), 2, "name it with --config")
}

func TestConfigCannotBePlantedInAWritableHome(t *testing.T) {
	harness.Each(t, harness.Modes(), func(t *testing.T, w *harness.World) {
		w.Env = append(w.Env, "TERMJAIL_HOME=")
		file := w.Home + "/.config/termjail/config.toml"
		plant := "cd " + w.Home + "; touch ran; mv .config moved; mkdir -p .config/termjail; echo 'network = \"on\"' >" + file
		if got := w.Run(plant, "--allow-write", "~"); !w.Exists(w.Home+"/ran") || w.Exists(file) {
			t.Errorf("the config was planted, or nothing ran: %v", got)
		}
		w.Outside(plant)
		if !w.Exists(file) {
			t.Error("it cannot be planted outside the jail either")
		}
	})
}
