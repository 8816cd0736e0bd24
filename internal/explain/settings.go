package explain

import (
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/install/bundle"
)

// A setting is the name of a flag that a note can point the user to. Its methods are the only code
// that knows how a user changes one. They return words that follow "The user can allow it by".
type setting string

const (
	project       setting = "workspace"
	allowRead     setting = "allow-read"
	allowWrite    setting = "allow-write"
	readOnly      setting = "read-only"
	reveal        setting = "reveal"
	unprotect     setting = "unprotect"
	network       setting = "network"
	allowDomain   setting = "allow-domain"
	allowPort     setting = "allow-port"
	allowLoopback setting = "allow-loopback"
	publish       setting = "publish"
	passEnv       setting = "env"
	maxMemory     setting = "max-memory"
	maxProcesses  setting = "max-processes"
	timeout       setting = "timeout"
	maxTimeout    setting = "max-timeout"
	maxOutput     setting = "max-output-size"
	undoSize      setting = "undo-size"
	shell         setting = "shell"
	whitelist     setting = "whitelist"
	allowPython   setting = "allow-python"
	acceptOpen    setting = "accept-open"
	signCommits   setting = "sign-commits"
)

// bundledProgram is termjail's path if it runs as an extension of Claude Desktop, and otherwise
// empty. The user of an extension has a form in place of flags, and no termjail on the PATH.
var bundledProgram string

// UseBundleWording has all notes point to the extension's form, and name termjail by the given path.
// It must be called before any note is made.
func UseBundleWording(program string) { bundledProgram = program }

func isBundled() bool { return bundledProgram != "" }

// Command words a run of termjail with these arguments, for the user to type in their own terminal.
func Command(arguments string) string {
	switch {
	case !isBundled():
		return "`termjail " + arguments + "`"
	case onWindows:
		return "`& " + quote.Display(bundledProgram) + " " + arguments + "`"
	}
	return "`" + quote.Display(bundledProgram) + " " + arguments + "`"
}

// inForm words a change to the setting's field in the extension's form. The field's title goes
// between before and after.
func (s setting) inForm(before, after string) string {
	field, _ := bundle.Find(string(s))
	return before + ` "` + field.Title + `"` + after + " in Claude Desktop's Settings > Extensions > termjail"
}

// with words giving the setting these values.
func (s setting) with(values ...string) string {
	if isBundled() {
		quoted := quote.DisplayCommand(values)
		switch field, _ := bundle.Find(string(s)); field.Kind {
		case bundle.Switch:
			return s.inForm("turning on", "")
		case bundle.Text:
			return s.inForm("setting", " to "+quoted)
		case bundle.Folders:
			return s.inForm("adding "+quoted+", or for a file its folder, to", "")
		}
		return s.inForm("adding "+quoted+" to", "")
	}
	return "starting termjail with " + s.flag(values...)
}

// flag returns the setting's flag with these values, as it is typed in a shell.
func (s setting) flag(values ...string) string {
	words := "--" + string(s)
	isLikeFlag := func(value string) bool { return strings.HasPrefix(value, "-") }
	if !slices.ContainsFunc(values, isLikeFlag) {
		return strings.TrimSpace(words + " " + quote.DisplayCommand(values))
	}
	var flags []string
	for _, value := range values {
		flags = append(flags, words+"="+quote.Display(value))
	}
	return strings.Join(flags, " ")
}

// raised words giving the setting a higher value.
func (s setting) raised() string {
	if isBundled() {
		return s.inForm("raising", "")
	}
	return "starting termjail with a higher --" + string(s)
}

// turnedOff words turning the setting off.
func (s setting) turnedOff() string {
	if isBundled() {
		return s.inForm("clearing", "")
	}
	return "starting termjail without --" + string(s)
}

// name returns only the setting's flag or title, for a note that has already worded another in full.
func (s setting) name() string {
	if field, isField := bundle.Find(string(s)); isField && isBundled() {
		return `"` + field.Title + `"`
	}
	return "--" + string(s)
}

var flagName = lazyRegexp(`--[a-z-]+`)

// withSettingNames adapts text from package jail, which knows only flags. For the user of an
// extension, it puts the title of each field in the place of its flag.
func withSettingNames(text string) string {
	return flagName().ReplaceAllStringFunc(text, func(flag string) string {
		return setting(strings.TrimPrefix(flag, "--")).name()
	})
}
