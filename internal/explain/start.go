package explain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/base/text"
	"github.com/termjail/termjail/jail"
)

// CannotRunCommands says why no command can run on this machine, how to fix that, and how to accept the risk
// instead. It may span lines.
func CannotRunCommands(err *jail.OpenError) string {
	var fixes noteList
	names := make([]string, len(err.Open))
	for i, guarantee := range err.Open {
		names[i] = string(guarantee)
		fixes.add(withSettingNames(strings.TrimSpace(err.Report.Guarantees[guarantee].Fix)))
	}
	message := "no command can run on this machine, because " + err.Error() + "."
	for _, fix := range fixes {
		message += "\nFix: " + fix
	}
	return message + "\nThe user can accept the risk by " + acceptOpen.with(names...) + "."
}

// PortNotPublished says that the jail has started without one of the ports of --publish.
func PortNotPublished(cause error) string {
	return "Tell the user: at termjail's start, " + withSettingNames(cause.Error()) +
		". Everything else works, and the port does too as soon as it can be had."
}

// OtherShell says how to choose another shell, for when the configured one cannot start.
func OtherShell() string {
	fallback := "/bin/sh"
	if onWindows {
		fallback = "cmd"
	}
	return "The user can choose another by " + shell.with(fallback) + "."
}

// ShellChanged says that a command was not run, because the jail has another shell than the assistant was told.
func ShellChanged(told, actual string) string {
	return "nothing ran, because the shell in this machine's jail has turned out to be " + ShellName(actual) +
		", and not " + told + " as the tool's description says. Send the command again, written for " + actual
}

// OtherShellThanDescribed is the note for a command that ran in another shell than the tool's description names.
func OtherShellThanDescribed(actual string) string {
	return "Whatever the tool's description says, the shell is " + ShellName(actual) + "."
}

// shellNames has the shells whose syntax a model would otherwise guess wrong.
var shellNames = map[string]string{
	"pwsh":       "PowerShell 7",
	"powershell": "Windows PowerShell 5.1, which has no && or ||",
	"cmd":        "cmd.exe, where several lines run as a batch file",
}

// ShellName returns what to call a shell, given the name of its program.
func ShellName(program string) string {
	const maxBytes = 40
	return cmp.Or(shellNames[program], text.Clip(program, maxBytes))
}

// UsesLabels says what the user loses by a jail in which integrity labels confine commands, and the way out.
func UsesLabels(mode jail.Mode) string {
	return "On this machine the jail confines writes, but neither reads nor the network. " +
		withSettingNames(mode.Fix) + " Until termjail ends, the workspace has a low integrity label, " +
		"so a program in it cannot write elsewhere even if the user starts it."
}

// AboutTheJail returns the notes for the first result: what this machine's jail lacks, and each program
// that the self-test found not to work in it.
func AboutTheJail(mode jail.Mode, failures []string) (notes []string) {
	if mode.Mechanism == jail.Labels {
		notes = append(notes, "Tell the user: "+UsesLabels(mode))
	}
	for _, failure := range failures {
		notes = append(notes, "In this machine's jail, "+failure+". "+Command("doctor --work")+" tells the user more.")
	}
	return notes
}

// CannotStartIn says why commands cannot start in a folder that the jail supplies.
func (e *Explainer) CannotStartIn(path string) string {
	message := quote.Display(path) +
		" is outside the workspace, and commands start only there and in folders that the user allowed. "
	// A grant changes nothing for a folder that belongs to the system or to the jail.
	grantWouldHelp := e.Access(path) == jail.AccessPrivate && paths.Exists(path) &&
		!slices.Contains(sharedTempFolders, path) && !e.isInStateDir(path)
	if grantWouldHelp {
		return message + cmp.Or(e.howToWorkIn(paths.Real(path)), e.howToRead(path))
	}
	return message + "Begin the command with cd instead."
}

// CannotEnter says why commands cannot start in a folder that the jail keeps them from reading.
func (e *Explainer) CannotEnter(path string) string {
	r, path := e.reasonFor(path, reading)
	if r.kind == isOutOfSight {
		if advice := e.howToWorkIn(path); advice != "" {
			return quote.Display(path) + " is outside the workspace, so the jail keeps it out of sight. " + advice
		}
	}
	return e.wordDenial(r, path)
}
