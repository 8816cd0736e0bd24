package explain

import (
	"slices"
	"strings"
	"sync"

	"github.com/termjail/termjail/jail"
)

// A command chooses its output, so the work spent on it is bounded.
const (
	maxLineLength    = 2 << 10
	maxCommandLength = 16 << 10
	maxLookups       = 256
)

// A diagnosis works out which of one command's errors the jail caused.
type diagnosis struct {
	*Explainer
	Run
	notes noteList
	// hasHeldNote says that the first note is that of the held changes.
	hasHeldNote bool
	// sharedNotes has the files that were denied so far, by the reason.
	sharedNotes map[reason]sharedNote

	// commandLine returns what Command does with files and variables. It parses at most once.
	commandLine func() *commandLine
	// listeningPorts calls the function of that name, which takes milliseconds, at most once.
	listeningPorts func() []int
	// finalDir is the folder that the command's cd's lead to. It is empty until resolve needs it.
	finalDir string
	// lookups counts the paths and programs that were looked up on disk.
	lookups int
	// unnamedError is the last error about a file whose message did not name the file.
	unnamedError fileError
}

// diagnose returns notes, followed by those that can be worked out from the command's output.
func (e *Explainer) diagnose(r Run, notes noteList, hasHeldNote bool) noteList {
	r.Command = r.Command[:min(len(r.Command), maxCommandLength)]
	d := diagnosis{
		Explainer:      e,
		Run:            r,
		notes:          notes,
		hasHeldNote:    hasHeldNote,
		sharedNotes:    map[reason]sharedNote{},
		commandLine:    sync.OnceValue(func() *commandLine { return readCommandLine(r.Command) }),
		listeningPorts: sync.OnceValue(listeningPorts),
	}
	d.examineFailures()
	d.examineOutput()
	d.examineMirrors()
	d.examineRepository()
	failedSilently := d.failed() && d.Stderr == "" && d.Stdout == ""
	hasUnexplainedError := d.unnamedError != noFileError || failedSilently
	if len(d.notes) == 0 && hasUnexplainedError {
		d.examineCommandPaths()
	}
	d.examineCommandVariables()
	return d.notes
}

func (d *diagnosis) failed() bool { return d.Exit.Code != 0 }

// examineOutput looks for errors in stderr. It looks in stdout only if errors are likely to be
// there, since a command that succeeds may well print an old log.
func (d *diagnosis) examineOutput() {
	output := d.Stderr
	if d.failed() || strings.Contains(d.Command, "2>&1") || strings.Contains(d.Command, "|&") {
		output += "\n" + d.Stdout
	}
	for text := range strings.Lines(output) {
		if l := newLine(text); l.text != "" {
			d.examineLine(l)
		}
	}
}

// examineLine adds the note of the first explanation that fits.
func (d *diagnosis) examineLine(l line) {
	if d.isAboutFailure(l) {
		return
	}
	for _, explain := range []func(line) string{
		d.explainKey, d.explainLocalRemote, d.explainTagMessage, d.explainRepository,
		d.explainBrowser, d.explainSudo, d.explainTerminal, d.explainFork, d.explainSocket,
		d.explainLoopback, d.explainLink, d.explainChangeOfFolder, d.explainNamespaces,
		d.explainNetwork, d.explainProgram, d.explainStoppedCheckout, d.explainStash, d.explainFile,
		d.explainUnsetVariable,
	} {
		if note := explain(l); note != "" {
			d.notes.add(note)
			return
		}
	}
}

// examineCommandVariables explains the variables that the command line uses and the jail does not
// pass in, if their absence may be what went wrong.
func (d *diagnosis) examineCommandVariables() {
	// A blank line is what echo makes of a variable that is not set.
	printedBlank := d.Stdout != "" && strings.TrimSpace(d.Stdout) == ""
	failedByItself := d.failed() && d.Exit.Limit == ""
	if !printedBlank && !failedByItself {
		return
	}
	if !strings.Contains(d.Command, "$") && !strings.Contains(d.Command, "printenv") {
		return // there is no need to parse it
	}
	variables := d.commandLine().variables
	for _, name := range variables[:min(len(variables), maxLookups)] {
		d.notes.add(d.variableNote(name))
	}
}

// mayLookUp counts a lookup on disk, and reports whether it is within the bound.
func (d *diagnosis) mayLookUp() bool {
	d.lookups++
	return d.lookups <= maxLookups
}

// hasNoticeAbout reports whether the jail itself has reported something about path.
func (d *diagnosis) hasNoticeAbout(path string) bool {
	return slices.ContainsFunc(d.Notices, func(n jail.Notice) bool { return n.Subject == path })
}

// hasNoticeOfKind reports whether the jail itself has reported such a refusal.
func (d *diagnosis) hasNoticeOfKind(kind jail.NoticeKind) bool {
	return slices.ContainsFunc(d.Notices, func(n jail.Notice) bool { return n.Kind == kind })
}

// A line is a line of output, with a copy in lower case for finding phrases.
type line struct{ text, lower string }

func newLine(text string) line {
	text = strings.TrimSpace(text[:min(len(text), maxLineLength)])
	// Only ASCII is lowered, so that both copies have the same offsets.
	lower := []byte(text)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] = c + 'a' - 'A'
		}
	}
	return line{text, string(lower)}
}

// has reports whether the line holds any of the phrases, which must be in lower case.
func (l line) has(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(l.lower, phrase) })
}
