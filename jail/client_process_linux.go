package jail

// The functions in this file create the resident process, with its namespaces and capabilities.

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/base/rootcopy"
	"github.com/termjail/termjail/jail/internal/linux/join"
	"github.com/termjail/termjail/jail/internal/linux/plan"
	"github.com/termjail/termjail/jail/internal/wire"
)

// residentEnv is the resident process's environment. Several of its threads wait in the kernel at all
// times. With fewer of Go's processors than that, a thread that wakes would have to wait for one.
var residentEnv = []string{"GOMAXPROCS=8"}

func startResidentProcess(p plan.Plan, namespaces []*os.File, socket *os.File) (*os.Process, error) {
	attr := residentAttr(p)
	switch {
	case len(namespaces) > 0:
		const entered = unix.CLONE_NEWUSER | unix.CLONE_NEWIPC | unix.CLONE_NEWNET
		process := join.Process{
			Path: rootcopy.Running, Args: []string{wire.ResidentName}, Env: residentEnv, File: socket,
			Namespaces: namespaces, Cloneflags: attr.Cloneflags &^ entered, AmbientCaps: attr.AmbientCaps,
		}
		return process.Start()
	case p.Namespaces && rootcopy.Check() == rootcopy.Current:
		return launchResident(p, socket)
	default:
		return forkResident(attr, socket)
	}
}

// forkResident starts the running program as a resident process.
func forkResident(attr *syscall.SysProcAttr, socket *os.File) (*os.Process, error) {
	devNull, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer devNull.Close()
	return os.StartProcess(rootcopy.Running, []string{wire.ResidentName}, &os.ProcAttr{
		Dir:   "/",
		Env:   residentEnv,
		Files: []*os.File{0: devNull, 1: devNull, 2: os.Stderr, wire.ResidentFD: socket},
		Sys:   attr,
	})
}

// residentAttr returns the session, namespaces and capabilities that the resident process starts with.
func residentAttr(p plan.Plan) *syscall.SysProcAttr {
	// A session of its own keeps the terminal's signals from it.
	attr := &syscall.SysProcAttr{Setsid: true}
	if !p.Namespaces {
		return attr
	}
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS
	if p.HasOwnNetwork() {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	uid, gid := os.Geteuid(), os.Getegid()
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	// These hold only in the new namespaces, and over the user's own files.
	attr.AmbientCaps = []uintptr{
		unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP, unix.CAP_SYS_PTRACE,
		unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH, unix.CAP_FOWNER,
	}
	return attr
}
