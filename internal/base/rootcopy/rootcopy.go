// Package rootcopy describes the copy of the program that `termjail setup` installs on Linux.
//
// Ubuntu lets a program use user namespaces only if an AppArmor profile for its path says so. Whoever
// can replace that program gets them too, so the profile is for a copy that only root can change. The
// user's own termjail starts the jail's resident process through that copy, if the two are the same.
package rootcopy

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/quote"
)

const (
	// Path is where the copy is. It is on nobody's PATH.
	Path = "/usr/local/lib/termjail/launcher"
	// Running names the running program, even after its file has been replaced.
	Running = "/proc/self/exe"
	// AppArmorABI is a file of every AppArmor that can restrict user namespaces.
	AppArmorABI = "/etc/apparmor.d/abi/4.0"
)

// A State says whether the running program can use the copy.
type State int

const (
	// Absent means that there is no copy.
	Absent State = iota
	// Stale means that the copy is another version or build.
	Stale
	// Current means that the copy has the same bytes as the running program.
	Current
)

// Check compares the copy with the running program.
func Check() State {
	switch {
	case !paths.Exists(Path):
		return Absent
	case sameContent(Path, Running):
		return Current
	default:
		return Stale
	}
}

// IsRunning reports whether the running program is the copy itself.
func IsRunning() bool {
	self, _ := os.Readlink(Running)
	return strings.TrimSuffix(self, " (deleted)") == Path
}

// SetupCommand returns the command that installs the running program as the copy. It has the program's
// full path, since sudo does not search the user's PATH.
func SetupCommand() string {
	self, _ := os.Executable()
	return "sudo " + quote.Display(cmp.Or(self, "termjail")) + " setup"
}

// sameContent is false if either file cannot be read.
func sameContent(a, b string) bool {
	first, err := os.Open(a)
	if err != nil {
		return false
	}
	defer first.Close()
	second, err := os.Open(b)
	if err != nil {
		return false
	}
	defer second.Close()

	const chunk = 128 << 10
	left, right := make([]byte, chunk), make([]byte, chunk)
	for {
		n, leftErr := io.ReadFull(first, left)
		m, rightErr := io.ReadFull(second, right)
		if !bytes.Equal(left[:n], right[:m]) {
			return false
		}
		if leftErr != nil || rightErr != nil {
			return isEnd(leftErr) && isEnd(rightErr)
		}
	}
}

func isEnd(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }
