package gitfs

import (
	"regexp"
	"strings"
)

// JailedVariable is the environment variable that is set for commands in the jail, and only there.
const JailedVariable = "TERMJAIL_JAILED"

// exitUnlessJailed is the start of a confined step. It is a complete shell command, so no text after
// it can change its meaning or run before it, and that text needs no quoting.
const exitUnlessJailed = `if [ -z "$` + JailedVariable + `" ]; then ` +
	`echo 'termjail skipped this step, as it may come from the jail' >&2; exit 0; fi; `

// execWord matches the start of a step that runs a command. It matches more than git does in
// parse_insn_line of sequencer.c.
var execWord = regexp.MustCompile(`^\s*(x|exec)([ \t]+|\b)`)

// ConfineExec returns a rebase script in which the exec lines that trusted lacks run only where
// [JailedVariable] is set. Elsewhere each says that it was skipped, and succeeds. A line that is
// confined already stays as it is.
func ConfineExec(script, trusted []byte) []byte {
	known := map[string]bool{}
	for line := range strings.Lines(string(trusted)) {
		known[line] = true
	}
	var confined []byte
	for line := range strings.Lines(string(script)) {
		if word := execWord.FindString(line); word != "" && !known[line] {
			line = "exec " + exitUnlessJailed + strings.TrimPrefix(line[len(word):], exitUnlessJailed)
		}
		confined = append(confined, line...)
	}
	return confined
}
