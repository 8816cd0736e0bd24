package harness

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A Mode is a choice of the mechanisms that a jail is built from.
type Mode struct {
	Name, OS                     string
	Namespaces, Landlock, Broker bool
	// ABI is the Landlock ABI in use. In a list of modes zero stands for the
	// machine's; in a [World] it is filled in.
	ABI int
}

// The modes of each system.
var (
	Full         = Mode{Name: "full", OS: "linux", Namespaces: true, Landlock: true, Broker: true}
	NoLandlock   = Mode{Name: "no-landlock", OS: "linux", Namespaces: true, Broker: true}
	NoNamespaces = Mode{Name: "no-namespaces", OS: "linux", Landlock: true, Broker: true}
	NoBroker     = Mode{Name: "no-broker", OS: "linux", Landlock: true}
	// Neither has no namespaces and no Landlock. It confines nothing, so termjail must refuse to run commands.
	Neither = Mode{Name: "neither", OS: "linux", Broker: true}

	PSEC   = Mode{Name: "psec", OS: "windows"}
	Labels = Mode{Name: "labels", OS: "windows"}
	// JobOnly confines no file, and runs commands only because of --accept-open.
	JobOnly = Mode{Name: "job-only", OS: "windows"}

	Seatbelt = Mode{Name: "seatbelt", OS: "darwin"}
)

// ForThisOS returns those of the modes that belong to this operating system.
func ForThisOS(modes ...Mode) []Mode {
	return slices.DeleteFunc(modes, func(m Mode) bool { return m.OS != runtime.GOOS })
}

// Modes returns the main modes that confine files.
func Modes() []Mode {
	return ForThisOS(Full, NoNamespaces, NoLandlock, NoBroker, PSEC, Labels, Seatbelt)
}

// RunningModes returns the main modes in which commands run.
func RunningModes() []Mode { return append(Modes(), ForThisOS(JobOnly)...) }

// CommonModes returns the modes that most users have, for a test that is costly
// and has little to do with the others. With E2E_FULL it returns RunningModes.
func CommonModes() []Mode {
	if runtime.GOOS != "linux" || isFullRun() {
		return RunningModes()
	}
	return []Mode{Full, NoNamespaces}
}

// EverydayModes returns the modes in which everyday development work must succeed. On Linux they are the
// full jail and that of stock Ubuntu 24.04.
func EverydayModes() []Mode {
	if runtime.GOOS != "linux" {
		return RunningModes()
	}
	return []Mode{Full, NoNamespaces.AtABI(4)}
}

// isFullRun reports whether E2E_FULL asks for every mode.
func isFullRun() bool { return os.Getenv("E2E_FULL") != "" }

// OlderModes returns Landlock as Debian 12, Ubuntu 24.04 and Debian 13 have it,
// with namespaces and without. With E2E_FULL it returns every ABI before the
// machine's, and each without the broker too.
func OlderModes() []Mode {
	var modes []Mode
	for abi := 1; abi < Users()[0].machine().LandlockABI; abi++ {
		if isFullRun() {
			modes = append(modes, Full.AtABI(abi), NoNamespaces.AtABI(abi), NoBroker.AtABI(abi))
		} else if abi == 2 || abi == 4 || abi == 6 {
			modes = append(modes, Full.AtABI(abi), NoNamespaces.AtABI(abi))
		}
	}
	return modes
}

// AtABI returns the mode as a kernel with that Landlock ABI has it.
func (m Mode) AtABI(abi int) Mode {
	m.Name, m.ABI = fmt.Sprintf("%s-abi%d", m.Name, abi), abi
	return m
}

// Each runs test in a new world for every mode and user, as subtests named
// MODE/USER that run side by side. A mode that the machine lacks is skipped.
// Root is tested only in the first mode. With E2E_FULL, the tests named TestGuard… have root in every mode.
func Each(t *testing.T, modes []Mode, test func(t *testing.T, w *World)) {
	t.Helper()
	skipIfShort(t)
	if testing.Short() {
		modes = modes[:min(1, len(modes))]
	}
	hasRootInEachMode := isFullRun() && strings.HasPrefix(t.Name(), "TestGuard")
	for i, mode := range modes {
		for _, user := range Users() {
			if i > 0 && user.UID == 0 && !hasRootInEachMode {
				continue
			}
			t.Run(mode.Name+"/"+user.Name, func(t *testing.T) {
				t.Parallel()
				test(t, NewAs(t, mode, user))
			})
		}
	}
}

// bestMode returns the mode that termjail should choose by itself.
func (m Machine) bestMode() Mode {
	for _, mode := range RunningModes() {
		// PSEC is skipped: every Windows has labels, so tests then behave alike on all of them.
		if m.missingFeature(mode) == "" && mode != PSEC {
			return mode
		}
	}
	return Full
}

// missingFeature names a feature that the mode needs and the machine does not have.
func (m Machine) missingFeature(mode Mode) string {
	switch {
	case mode.OS != runtime.GOOS:
		return mode.OS
	case mode == PSEC && !m.PSEC, mode == Labels && !m.Labels:
		return mode.Name
	case mode.Namespaces && !m.Namespaces:
		return "namespaces"
	case mode.Landlock && m.LandlockABI == 0:
		return "landlock"
	case mode.ABI > m.LandlockABI:
		return fmt.Sprintf("landlock ABI %d", mode.ABI)
	case mode.Landlock && mode.Broker && !mode.Namespaces && !m.Broker:
		return "broker"
	}
	return ""
}

// flags returns the flags that select the mode. A mechanism that the machine
// lacks is not named, so that termjail has to fall back by itself.
func (m Machine) flags(mode Mode) []string {
	flags := systemFlags()
	if m.PSEC && mode != PSEC {
		flags = append(flags, "--without", "psec")
	}
	if m.Labels && mode != Labels {
		flags = append(flags, "--without", "labels")
	}
	if mode == JobOnly {
		flags = append(flags, "--accept-open", "writes")
	}
	if m.Namespaces && !mode.Namespaces {
		flags = append(flags, "--without", "namespaces")
	}
	if m.LandlockABI > 0 && !mode.Landlock {
		flags = append(flags, "--without", "landlock")
	}
	if m.Broker && !mode.Broker {
		flags = append(flags, "--without", "broker")
	}
	if mode.ABI > 0 {
		flags = append(flags, "--landlock-abi", strconv.Itoa(mode.ABI))
	}
	return flags
}
