//go:build unix

package hostenv

import (
	"os/exec"
	"syscall"
)

// detach keeps a program from the terminal, and has its children killed with it.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
