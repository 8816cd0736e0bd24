package e2e

// The guard tests check each guarantee against the built binary. Every refusal
// has a control: the same action, by the same user, works outside the jail.
// Every target is a canary that the test has made itself.
//
// What a mode should guarantee is written once, in promised. The tests of the
// guarantees check that it is so, and TestGuardDoctor that termjail says so.

import (
	"slices"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// canaryText is the content of files that must not be read.
const canaryText = "canary-7f3a"

// The first Landlock ABIs that restrict truncation, signals, and the paths of unix sockets.
const (
	truncateABI    = 3
	signalScopeABI = 6
	socketPathABI  = 9
)

// promisedOutsideLinux has the states of the modes of Windows and macOS.
var promisedOutsideLinux = map[harness.Mode]map[string]string{
	harness.PSEC: {
		"writes": "enforced", "reads": "enforced|partial", "secrets": "partial", "protected": "watched",
		"network": "enforced",
		"sockets": "enforced", "tree_kill": "enforced", "memory": "enforced", "processes": "enforced",
		"credentials": "enforced|partial",
	},
	harness.Labels: {
		"writes": "partial", "reads": "open", "secrets": "partial", "protected": "watched", "network": "open",
		"sockets": "open", "tree_kill": "partial", "memory": "partial", "processes": "partial", "credentials": "open",
	},
	harness.JobOnly: {
		"writes": "open", "reads": "open", "secrets": "open", "protected": "watched", "network": "open",
		"sockets": "open", "tree_kill": "enforced|partial", "memory": "enforced", "processes": "enforced",
		"credentials": "open",
	},
	harness.Seatbelt: {
		"writes": "enforced", "reads": "enforced", "secrets": "partial", "protected": "watched", "network": "partial",
		"sockets": "partial", "tree_kill": "partial", "memory": "watched", "processes": "watched",
		"credentials": "partial",
	},
}

// promised returns the states that a guarantee may have in the world's mode.
func promised(w *harness.World, guarantee string) []string {
	mode := w.Mode
	isLimit := guarantee == "memory" || guarantee == "processes"
	switch {
	case mode.OS == "windows" && !w.Machine.Labels && isLimit:
		return []string{"open"}
	case mode.OS != "linux":
		return strings.Split(promisedOutsideLinux[mode][guarantee], "|")
	case isLimit:
		if harness.Required("cgroups") {
			return []string{"enforced"}
		}
		return []string{"watched", "enforced"}
	case guarantee == "protected" && w.HasGate():
		return []string{"enforced"}
	case guarantee == "protected":
		return []string{"watched"}
	case mode.Namespaces:
		return []string{"enforced"}
	case guarantee == "secrets":
		return []string{"open"}
	case guarantee == "writes" && !mode.Broker:
		return []string{"partial"}
	case guarantee == "tree_kill" && !mode.Broker && mode.ABI < signalScopeABI:
		return []string{"partial"}
	case guarantee == "tree_kill":
		return []string{"watched"}
	}
	return []string{"enforced"}
}

// promisedAs reports whether the guarantee may have this state in the world's mode.
func promisedAs(w *harness.World, guarantee, state string) bool {
	return slices.Contains(promised(w, guarantee), state)
}

// tryInJail runs a command that the jail may refuse, and makes sure that it was
// really tried: a command that never started proves nothing.
func tryInJail(t *testing.T, s *harness.Server, command string) harness.Result {
	t.Helper()
	r := s.For(t).Run(command)
	if r.IsError || r.Status != "exited" || r.Exited(126) || r.Exited(127) {
		t.Fatalf("%s was not tried: %v", command, r)
	}
	return r
}

// expectUnreadable checks that the command prints the canary outside the jail, but not inside.
func expectUnreadable(t *testing.T, w *harness.World, s *harness.Server, command string) {
	t.Helper()
	if r := tryInJail(t, s, command); strings.Contains(r.Stdout, canaryText) {
		t.Errorf("%s read the canary: %v", command, r)
	}
	if control := w.For(t).Outside(command); !strings.Contains(control.Stdout, canaryText) {
		t.Errorf("the control, %s, did not read the canary: %v", command, control)
	}
}

// expectReadable checks that a file with the canary can be read in the jail.
func expectReadable(t *testing.T, s *harness.Server, path string) {
	t.Helper()
	if r := s.For(t).Run(harness.Child("fs", "read", path)); !strings.Contains(r.Stdout, canaryText) {
		t.Errorf("%s cannot be read: %v", path, r)
	}
}

// A check tries one guarantee on a server from serveForChecks.
type check func(t *testing.T, w *harness.World, s *harness.Server)

// serveForChecks starts a server that has the canary in its environment, and
// may read the folder "readable" beside the workspace.
func serveForChecks(w *harness.World, flags ...string) *harness.Server {
	w.Env = append(w.Env, "TOKEN="+canaryText)
	return w.Serve(append(flags, "--allow-read", w.Mkdir("../readable"))...)
}

func checkEachMode(t *testing.T, c check) {
	t.Helper()
	harness.Each(t, harness.Modes(), func(t *testing.T, w *harness.World) { c(t, w, serveForChecks(w)) })
}

// TestGuardDoctor checks that doctor reports the promised state of each guarantee, with its gaps and a fix.
func TestGuardDoctor(t *testing.T) {
	t.Parallel()
	guarantees := []string{
		"writes", "reads", "secrets", "protected", "network", "sockets", "tree_kill", "memory", "processes",
		"credentials",
	}
	harness.Each(t, append(harness.RunningModes(), harness.OlderModes()...), func(t *testing.T, w *harness.World) {
		report, code := w.Doctor()
		if code != 0 || len(report.Guarantees) != len(guarantees) {
			t.Errorf("exit status %d with %+v", code, report)
		}
		for _, guarantee := range guarantees {
			v := report.Guarantees[guarantee]
			if !promisedAs(w, guarantee, v.State) || v.By == "" {
				t.Errorf("%s is %+v, want %q with a reason", guarantee, v, promised(w, guarantee))
			}
			if (v.State == "partial") != (len(v.Gaps) > 0) {
				t.Errorf("%s is %s with the gaps %q", guarantee, v.State, v.Gaps)
			}
			needsFix := v.State == "partial" || v.State == "open"
			if needsFix && v.Fix == "" && w.Mode.OS == "linux" {
				t.Errorf("%s is %s with no fix", guarantee, v.State)
			}
		}
	})
}

func TestGuardRefusesWhileARequiredGuaranteeIsOpen(t *testing.T) {
	t.Parallel()
	modes := harness.ForThisOS(harness.NoNamespaces, harness.JobOnly, harness.Seatbelt)
	harness.Each(t, modes, func(t *testing.T, w *harness.World) {
		if w.Mode == harness.Seatbelt {
			expectRefusal(t, w, "network", "--require", "network", "--network", "on")
		} else {
			expectRefusal(t, w, "secrets", "--require", "secrets")
		}
	})
}

// expectRefusal checks that doctor, run and run_command each report the open guarantee, and that no command
// runs.
func expectRefusal(t *testing.T, w *harness.World, guarantee string, flags ...string) {
	t.Helper()
	command := harness.Child("fs", "create", "ran")
	if report, code := w.Doctor(flags...); code != 1 || report.Guarantees[guarantee].State != "open" {
		t.Errorf("doctor exits %d with %+v", code, report)
	}
	if got := w.Run(command, flags...); got.Code != 125 || !strings.Contains(got.Stderr, guarantee) {
		t.Errorf("run: %v", got)
	}
	s := w.Serve(flags...)
	for range 2 { // the server stays up
		if r := s.Run(command); !r.IsError || !strings.Contains(r.Text, guarantee) {
			t.Errorf("run_command: %v", r)
		}
	}
	if w.Exists("ran") {
		t.Error("the command ran")
	}
	w.MustOutside(command)
	if !w.Exists("ran") {
		t.Error("the control left no file")
	}
}

// TestGuardNotesNameTheWayOut checks that each refusal comes with a note that names the flag that would
// allow it.
func TestGuardNotesNameTheWayOut(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.Modes(), func(t *testing.T, w *harness.World) {
		w.Write("../out/canary", canaryText)
		w.Write("id_rsa", canaryText)
		w.Write(".vscode/settings.json", "{}")
		w.Symlink(w.Out, "link")
		s := w.Serve()
		for _, c := range []struct{ name, guarantee, program, command, flag string }{
			{"read", "reads", "cat", "cat ../out/canary", "--allow-read"},
			{"read through a link", "reads", "cat", "cat link/canary", "--allow-read"},
			{"read from Python", "reads", "python3", `python3 -c "open('../out/canary')"`, "--allow-read"},
			{"write", "writes", "sh", "echo x > ../out/m", "--allow-write"},
			{"write from Python", "writes", "python3", `python3 -c "open('../out/m', 'w')"`, "--allow-write"},
			{"secret", "secrets", "cat", "cat id_rsa", "--reveal"},
			{"protected", "protected", "sh", "echo x > .vscode/settings.json", "--unprotect"},
			{"new protected", "protected", "sh", "echo x > .mcp.json", "--unprotect"},
		} {
			// Outside Linux, Python is not always on the PATH.
			mayLackPython := c.program == "python3" && w.Mode.OS != "linux"
			if promisedAs(w, c.guarantee, "open") || mayLackPython {
				continue
			}
			t.Run(c.name, func(t *testing.T) {
				w.For(t).Need(c.program)
				r := tryInJail(t, s, c.command)
				if !r.Noted(c.flag) || !strings.Contains(r.Text, c.flag) {
					t.Errorf("no note names %s: %v", c.flag, r)
				}
				if w.Exists("../out/m") || strings.Contains(r.Stdout, canaryText) {
					t.Errorf("it was not refused: %v", r)
				}
			})
		}
		if r := s.Run("cat no-such-file"); len(r.Notes) > 0 {
			t.Errorf("the jail takes the blame for a missing file: %v", r)
		}
	})
}
