package jail

// The launcher is the copy of this program that `termjail setup` installs, and that AppArmor lets make
// user namespaces. It starts a resident process in them as a child of its own parent, prints the
// process's id, and exits.
//
// Whatever it starts inherits its AppArmor profile. So it refuses to be the rest of termjail, which
// runs programs of the user's choice outside the jail, such as the login shell.

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/base/rootcopy"
	"github.com/termjail/termjail/jail/internal/linux/plan"
	"github.com/termjail/termjail/jail/internal/wire"
)

// launcherName is the launcher's argv[0]. Its one argument says whether the jail has a network of its own.
const launcherName = "termjail-launcher"

// This runs after the init of package resident, so the copy can also be a resident process.
func init() {
	if !rootcopy.IsRunning() {
		return
	}
	if len(os.Args) != 2 || os.Args[0] != launcherName {
		fmt.Fprintln(os.Stderr, "termjail: this copy only starts the jail for the termjail that installed it; run that")
		os.Exit(1)
	}
	attr := residentAttr(plan.Plan{Namespaces: true, NetworkOn: os.Args[1] != "true"})
	attr.Cloneflags |= unix.CLONE_PARENT
	process, err := forkResident(attr, os.NewFile(wire.ResidentFD, "wire"))
	if err != nil {
		errno, _ := errors.AsType[unix.Errno](err)
		fmt.Print(-int(errno))
	} else {
		fmt.Print(process.Pid)
	}
	os.Exit(0)
}

// launchResident has the launcher start a resident process with namespaces.
func launchResident(p plan.Plan, socket *os.File) (*os.Process, error) {
	launcher := exec.Cmd{
		Path:       rootcopy.Path,
		Args:       []string{launcherName, strconv.FormatBool(p.HasOwnNetwork())},
		Dir:        "/",
		Env:        []string{},
		Stderr:     os.Stderr,
		ExtraFiles: []*os.File{socket},
	}
	output, err := launcher.Output()
	if err != nil {
		return nil, fmt.Errorf("running %s: %w", rootcopy.Path, err)
	}
	switch pid, _ := strconv.Atoi(string(output)); {
	case pid < 0:
		return nil, unix.Errno(-pid)
	case pid == 0:
		return nil, fmt.Errorf("%s started no process", rootcopy.Path)
	default:
		// The id stays that process's until it is waited for, since it is a child of this one.
		return os.FindProcess(pid)
	}
}
