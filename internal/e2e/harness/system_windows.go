package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

func become(*exec.Cmd, User) {}

func detached() *syscall.SysProcAttr {
	const detachedProcess = 0x8
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP | detachedProcess}
}

func systemEnv(home string) []string {
	env := []string{
		"USERPROFILE=" + home,
		"APPDATA=" + filepath.Join(home, "AppData", "Roaming"),
		"LOCALAPPDATA=" + filepath.Join(home, "AppData", "Local"),
	}
	for _, name := range []string{"SystemRoot", "ComSpec", "PATH", "PATHEXT", "TEMP", "TMP"} {
		env = append(env, name+"="+os.Getenv(name))
	}
	return env
}

func shell(script string) []string {
	return []string{"powershell.exe", "-NoProfile", "-NonInteractive", "-Command", script}
}

// Quote returns the words as a command line for the system's shell.
func Quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", "''") + "'"
	}
	return strings.Join(quoted, " ")
}

func invoke(words ...string) string { return "& " + Quote(words...) }
