package guard

import (
	"testing"
	"time"

	"github.com/termjail/termjail/internal/base/classify"
)

// A costly fact that a case leaves nil must not be asked for: the test would panic.
func yes() bool { return true }
func no() bool  { return false }

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func TestDecideSecret(t *testing.T) {
	for name, c := range map[string]struct {
		facts secretFacts
		final bool
		want  action
	}{
		"an ordinary file":     {want: reveal},
		"no longer selected":   {facts: secretFacts{hidden: true}, want: reveal},
		"a secret file":        {facts: secretFacts{selected: true, isGitAtWork: no}, want: hide},
		"a secret-named link":  {facts: secretFacts{selected: true, isLink: true}, want: hideTarget},
		"a committed file":     {facts: secretFacts{selected: true, excepted: true}, want: reveal},
		"emptied by an editor": {facts: secretFacts{selected: true, hidden: true, excepted: true}, want: hideForNow},
		"no secret any more": {
			facts: secretFacts{selected: true, hidden: true, excepted: true, isBeingWritten: no}, final: true, want: reveal,
		},
		"still being written": {
			facts: secretFacts{selected: true, hidden: true, excepted: true, isBeingWritten: yes}, final: true, want: hide,
		},
		"new in a checkout":     {facts: secretFacts{selected: true, isGitAtWork: yes}, want: wait},
		"the command has ended": {facts: secretFacts{selected: true}, final: true, want: hide},
		"replaced at any time":  {facts: secretFacts{selected: true, hidden: true}, want: hide},
	} {
		if got := decideSecret(c.facts, c.final); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestDecideProtected(t *testing.T) {
	planted := func(isStaged, isGitAtWork func() bool) protectedFacts {
		return protectedFacts{isFromUsersBranch: no, isHarmless: no, isStaged: isStaged, isGitAtWork: isGitAtWork}
	}
	for name, c := range map[string]struct {
		facts protectedFacts
		// These are the actions while the command runs, and when it has ended.
		want, wantAtEnd action
	}{
		"the user's, with mounts":    {protectedFacts{byUser: true, mountable: true}, protectByMount, protectByMount},
		"the user's, without mounts": {protectedFacts{byUser: true}, acceptUsers, acceptUsers},
		"the user's new version":     {protectedFacts{byUser: true, recorded: true}, acceptUsers, acceptUsers},
		"unchanged":                  {protectedFacts{recorded: true, unchanged: true}, leave, leave},
		"a command's file while none runs": {
			protectedFacts{byUser: true, mountable: true, recorded: true, unchanged: true}, leave, leave,
		},
		"planted":           {planted(no, no), moveAside, moveAside},
		"during a checkout": {planted(no, yes), wait, moveAside},
		"checked out":       {planted(yes, nil), wait, moveAside},
		"new and harmless":  {protectedFacts{isFromUsersBranch: no, isHarmless: yes}, acceptHarmless, acceptHarmless},
		"a config":          {protectedFacts{role: classify.GitConfig, isFromUsersBranch: no}, filter, filter},
		"a rebase script":   {protectedFacts{role: classify.RebaseScript, isFromUsersBranch: no}, wait, filter},
		"the user's branch": {
			protectedFacts{recorded: true, required: true, isFromUsersBranch: yes}, acceptFromBranch, acceptFromBranch,
		},
		"with a second name": {
			protectedFacts{hardLinked: true, isHarmless: no, isStaged: no, isGitAtWork: no}, moveAside, moveAside,
		},
		"the user's, changed": {
			protectedFacts{
				recorded: true, revertible: true, required: true, isFromUsersBranch: no, isStaged: no, isGitAtWork: no,
			},
			revert, revert,
		},
	} {
		got, gotAtEnd := decideProtected(c.facts, backgroundPass), decideProtected(c.facts, finalPass)
		if got != c.want || gotAtEnd != c.wantAtEnd {
			t.Errorf("%s: got %d and %d, want %d and %d", name, got, gotAtEnd, c.want, c.wantAtEnd)
		}
	}
}

func TestOnlyTheUsersMountableFileGoesUnread(t *testing.T) {
	if (protectedFacts{byUser: true, mountable: true}).needsContent() {
		t.Error("a file that only needs its mount is read")
	}
	for _, f := range []protectedFacts{
		{mountable: true}, {byUser: true}, {byUser: true, mountable: true, recorded: true},
	} {
		if !f.needsContent() {
			t.Errorf("not read: %+v", f)
		}
	}
}

func TestDecideMissing(t *testing.T) {
	byCommand := func(isGoneInUsersBranch func() bool) missingFacts {
		return missingFacts{required: true, isByUser: no, isGoneInUsersBranch: isGoneInUsersBranch}
	}
	for name, c := range map[string]struct {
		facts missingFacts
		final bool
		want  action
	}{
		"a command's own file":  {want: acceptRemoval},
		"removed by the user":   {facts: missingFacts{required: true, isByUser: yes}, want: acceptRemoval},
		"the command runs":      {facts: byCommand(nil), want: wait},
		"the command has ended": {facts: byCommand(no), final: true, want: revert},
		"the user's branch":     {facts: byCommand(yes), final: true, want: acceptRemovalByBranch},
	} {
		if got := decideMissing(c.facts, c.final); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestIsByUser(t *testing.T) {
	hour := period{from: noon, until: noon.Add(time.Hour)}
	before, during, after := noon.Add(-time.Second), noon.Add(time.Minute), noon.Add(2*time.Hour)
	for name, c := range map[string]struct {
		facts authorFacts
		want  bool
	}{
		"no command runs":           {authorFacts{}, true},
		"left over from a command":  {authorFacts{suspect: true, trusted: true}, false},
		"a command runs":            {authorFacts{commandsRunning: true, changed: during}, false},
		"behind a mask":             {authorFacts{commandsRunning: true, prevented: true}, true},
		"recorded behind a mask":    {authorFacts{commandsRunning: true, prevented: true, recorded: true}, true},
		"left over behind a mask":   {authorFacts{commandsRunning: true, prevented: true, suspect: true}, false},
		"named by the user":         {authorFacts{commandsRunning: true, trusted: true}, true},
		"named, but recorded":       {authorFacts{commandsRunning: true, trusted: true, recorded: true}, false},
		"before the commands":       {authorFacts{commandsRunning: true, commands: hour, changed: before}, true},
		"while they ran":            {authorFacts{commandsRunning: true, commands: hour, changed: during}, false},
		"after them":                {authorFacts{commandsRunning: true, commands: hour, changed: after}, true},
		"removed at a time unknown": {authorFacts{commandsRunning: true, commands: hour}, false},
		"an older file moved onto a recorded one": {
			authorFacts{commandsRunning: true, commands: hour, changed: before, recorded: true}, false,
		},
		"a recorded file, after them": {
			authorFacts{commandsRunning: true, commands: hour, changed: after, recorded: true}, true,
		},
	} {
		if got := isByUser(c.facts); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
