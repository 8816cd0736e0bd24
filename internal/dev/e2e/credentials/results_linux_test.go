package credentials

import (
	"slices"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// mustRun returns the result of a command that must succeed, with no note and without showing the canary.
func mustRun(t *testing.T, s *harness.Server, command string) harness.Result {
	t.Helper()
	r := s.For(t).Run(command)
	if !r.OK() || showsCanary(r.Text) || len(ownNotes(r)) > 0 {
		t.Fatalf("%s: %v", command, r)
	}
	return r
}

// ownNotes returns a result's notes, less the one that says what a marker is.
func ownNotes(r harness.Result) []string {
	return slices.DeleteFunc(slices.Clone(r.Notes), func(note string) bool {
		return strings.HasPrefix(note, "[hidden: ")
	})
}

// expectRefused checks that a command fails, with a note that has all the phrases.
func expectRefused(t *testing.T, s *harness.Server, command string, phrases ...string) harness.Result {
	t.Helper()
	r := s.For(t).Run(command)
	isExplained := slices.ContainsFunc(r.Notes, func(note string) bool { return hasAll(note, phrases...) })
	if r.OK() || r.Status != "exited" || !isExplained || showsCanary(r.Text) {
		t.Errorf("%s: want a failure with a note that has %q: %v", command, phrases, r)
	}
	return r
}

// reverseLines undoes what the program rev does.
func reverseLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		letters := []rune(line)
		slices.Reverse(letters)
		lines[i] = string(letters)
	}
	return strings.Join(lines, "\n")
}
