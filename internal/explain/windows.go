package explain

import (
	"runtime"
	"strings"
)

const onWindows = runtime.GOOS == "windows"

// These NTSTATUS values are the exit codes of a program that the loader could not start.
const (
	statusDLLInitFailed = 0xC0000142
	statusDLLNotFound   = 0xC0000135
)

// windowsFailure explains the ways in which the jail's restricted identity keeps a program from starting.
func (e *Explainer) windowsFailure(r Run) string {
	stderr := r.Stderr[:min(len(r.Stderr), maxCommandLength)]
	// These are ERROR_ACCESS_DENIED and STATUS_ACCESS_DENIED, as Cygwin's runtime prints them.
	accessDenied := strings.Contains(stderr, "Win32 error 5") || strings.Contains(stderr, "0xC0000022")
	switch {
	case accessDenied && strings.Contains(stderr, "*** fatal error"):
		return "Git Bash, and other MSYS or Cygwin programs, cannot start in the jail. " +
			"That includes git hooks written for sh. Use PowerShell or cmd."
	case uint32(r.Exit.Code) == statusDLLInitFailed:
		return "The program could not initialise (0xC0000142). " +
			"Store apps and some others cannot start in the jail; an ordinary install may."
	case uint32(r.Exit.Code) == statusDLLNotFound && e.CanRequest != nil:
		return "The program lacks a DLL (0xC0000135). If that lies outside the workspace, " +
			`call request_access with the setting "allow-read" and its folder.`
	case uint32(r.Exit.Code) == statusDLLNotFound:
		return "The program lacks a DLL (0xC0000135). If that lies outside the workspace, " +
			"the user can allow reading it by " + allowRead.with("FOLDER") + "."
	}
	return ""
}
