//go:build unix

package harness

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
)

func become(cmd *exec.Cmd, user User) {
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	if user.UID != os.Getuid() {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(user.UID), Gid: uint32(user.UID)}
	}
	// In a session of its own, it has no terminal, and a signal to its process
	// group cannot reach the tests.
	cmd.SysProcAttr.Setsid = true
}

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func systemEnv(home string) []string {
	return []string{"HOME=" + home, "PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8"}
}

func shell(script string) []string { return []string{"/bin/sh", "-c", script} }

// Quote returns the words as a command line for the system's shell.
func Quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

func invoke(words ...string) string { return Quote(words...) }
