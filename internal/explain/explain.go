// Package explain words what the jail blocked or stopped, and how the user can allow it.
//
// Start at [Explainer.Explain], which returns the notes for a command. A few refusals are known
// for certain, because the jail or the proxy reports them (notices.go, held.go, network.go). Most come
// straight from the kernel, and are worked out from what the command printed and what the policy
// grants (diagnosis.go). advice.go decides whether a setting may be advised, requests.go words how the
// model asks for one, and only settings.go knows how a user changes one.
//
// A note only explains: nothing is allowed or refused because of one.
package explain

import (
	"slices"

	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/network/credential/forward"
	"github.com/termjail/termjail/internal/network/proxy"
	"github.com/termjail/termjail/internal/permit/access"
	"github.com/termjail/termjail/jail"
)

// maxNotes bounds the notes of one command.
const maxNotes = 8

// An Explainer writes the notes for the commands of one jail.
type Explainer struct {
	// Policy is what the jail was made from.
	Policy *jail.Policy
	// Access is the jail's [jail.Jail.Access].
	Access func(path string) jail.Access
	// HasGateway is the jail's [jail.Jail.HasGateway].
	HasGateway bool
	// Mode is the jail's [jail.Jail.Mode].
	Mode jail.Mode
	// NamespacesFix, if set, is the jail's [jail.Jail.NamespacesFix], and HasGate its [jail.Jail.TracksWrites].
	NamespacesFix func() string
	HasGate       bool
	// IsRegistry, if set, reports whether --network packages would allow a target.
	IsRegistry func(proxy.Target) bool
	// ClosedMirrorPorts, if set, returns the ports of the user's registries on localhost that are not allowed.
	ClosedMirrorPorts func() []uint16
	// Told, if set, is shared by all Explainers of one jail.
	Told *Told
	// AllowsPackages says that --network packages is given.
	AllowsPackages bool
	// SignsCommits says that --sign-commits is given.
	SignsCommits bool
	// CanRequest is set if the reader has request_access. It reports whether that would take a request.
	CanRequest func(setting, value string) bool

	// refusal is [access.Judge.Refusal]. It is set while a command is explained, which may judge hundreds of paths.
	refusal func(config.Grant) *access.RefusalError
}

// A Run is what is known of a command. Any field may be left out.
type Run struct {
	// Command is the command line, and Dir the folder in which it started.
	Command, Dir string
	// Stdout and Stderr are the output as plain text, or its first and last few kilobytes.
	Stdout, Stderr string
	// Exit is the zero value while the command runs.
	Exit jail.Exit
	// Notices is what the jail reported about the command.
	Notices []jail.Notice
	// Refusals lists the connections that the proxy refused.
	Refusals []*proxy.RefusalError
	// Failures lists the uses of the user's credentials that were refused or have failed.
	Failures []forward.UseError
}

// Explain returns a note, of one line, for each thing that the jail did to the command. An
// ordinary failure gets none.
func (e *Explainer) Explain(r Run) []string {
	e = e.remembering()
	var notes noteList
	changes := e.Held(r.Notices)
	notes.add(e.heldNote(changes, r.Notices))
	notes.add(e.limitNote(r.Exit.Limit))
	if onWindows {
		notes.add(e.windowsFailure(r))
	}
	notes.add(e.proxyNote(r.Refusals))
	for _, notice := range r.Notices {
		if !isAboutHeld(notice, changes, r.Notices) {
			notes.add(e.noticeNote(notice))
		}
	}
	return e.diagnose(r, notes, len(changes) > 0)
}

// A noteList holds at most maxNotes distinct notes.
type noteList []string

// add appends a note, unless it is empty, already listed or one too many.
func (l *noteList) add(note string) {
	if note != "" && len(*l) < maxNotes && !slices.Contains(*l, note) {
		*l = append(*l, note)
	}
}
