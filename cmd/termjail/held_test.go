package main

import (
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/base/held"
)

func TestTheListOfHeldChangesSpellsOutPaths(t *testing.T) {
	got := describeHeld(held.Summary{Paths: []string{"/a\n\t\x1b[1Ab"}})
	if !strings.HasSuffix(got, `  /a\n\t\x1b[1Ab`+"\n") {
		t.Errorf("%q", got)
	}
}
