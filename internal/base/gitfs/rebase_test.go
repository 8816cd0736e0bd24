package gitfs

import (
	"bytes"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

func TestConfineExec(t *testing.T) {
	const confined = "exec " + exitUnlessJailed
	for script, want := range map[string]string{
		"pick 1 exec\n# exec a\n":           "pick 1 exec\n# exec a\n",
		"exec make\n":                       "exec make\n",
		"exec make\nexec other":             "exec make\n" + confined + "other",
		" \tx\t a\r\n":                      confined + "a\r\n",
		"exec\npick 1\n":                    confined + "\npick 1\n",
		confined + "a\n":                    confined + "a\n",
		"x " + exitUnlessJailed + "a\n":     confined + "a\n",
		"exec a; " + exitUnlessJailed + "b": confined + "a; " + exitUnlessJailed + "b",
	} {
		if got := string(ConfineExec([]byte(script), []byte("exec make\n"))); got != want {
			t.Errorf("%q: got %q, want %q", script, got, want)
		}
	}
}

// TestConfinedStepsRunOnlyInTheJail has git and the shell run random scripts.
func TestConfinedStepsRunOnlyInTheJail(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs a POSIX shell")
	}
	dir, _ := newRepository(t, "sha1")
	git(t, dir, "commit", "-q", "--allow-empty", "-m", "base")
	mark := t.TempDir() + "/mark"
	leavesMark := func(script []byte, jailed string) bool {
		git(t, dir, "-c", "sequence.editor=echo break >", "rebase", "-qi", "HEAD")
		write(t, dir+"/.git/rebase-merge/git-rebase-todo", string(script))
		cmd := exec.Command("git", "-C", dir, "rebase", "--continue")
		cmd.Env = append(os.Environ(), "M="+mark, JailedVariable+"="+jailed)
		_ = cmd.Run() // Many of the scripts are not valid.
		if err := os.RemoveAll(dir + "/.git/rebase-merge"); err != nil {
			t.Fatal(err)
		}
		return os.Remove(mark) == nil
	}

	starts := []string{"exec ", "x ", " \texec\t", "x\t ", "\rexec ", "exec\r", "exec\x00", "exec " + exitUnlessJailed}
	pieces := []string{
		">$M;", ">$M;", ">$M;", "$(>$M)", "`>$M`", "'", `"`, `\`, "\r", "\x00", "\t", "#", "&", "||", "fi;", "}", "<<E ",
		"\n", "\nx ", exitUnlessJailed, exitUnlessJailed[:30], JailedVariable + "=1;",
	}
	random, ranInJail := newRandom(), 0
	for range 150 {
		var script strings.Builder
		script.WriteString(starts[random.IntN(len(starts))])
		for range 1 + random.IntN(4) {
			script.WriteString(pieces[random.IntN(len(pieces))])
		}
		confined := ConfineExec([]byte(script.String()), nil)
		if again := ConfineExec(confined, nil); !bytes.Equal(again, confined) {
			t.Errorf("%q became %q", confined, again)
		}
		if leavesMark(confined, "") {
			t.Errorf("%q ran outside the jail", confined)
		}
		if leavesMark(confined, "1") {
			ranInJail++
		}
	}
	if ranInJail == 0 {
		t.Error("no script ran in the jail")
	}
}
