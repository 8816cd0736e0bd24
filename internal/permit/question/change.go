package question

// This file has the questions about held changes, which package held stores.

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/held"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/base/text"
	"github.com/termjail/termjail/internal/permit/approval"
)

// maxDiffedBytes bounds the content of a change whose diff a server works out. No form or dialog has room
// for more than a small part of that.
const maxDiffedBytes = 4 << 20

// A Change is a held change, as it would be applied now.
type Change struct {
	held.Change
	// state is the guard's state folder.
	state *os.Root
	// shown leaves out the files of which git has since checked out another version or lost the stash, and
	// outdated has their paths.
	shown    held.Change
	outdated []string
}

// NewChange works out what a change would do now. state must stay open while the result is used.
func NewChange(state *os.Root, c held.Change) Change {
	shown, outdated := held.Refresh(state, c)
	return Change{Change: c, state: state, shown: shown, outdated: outdated}
}

// Diff returns all that [Change.Apply] will do.
func (c Change) Diff(paint Painter) string {
	diff := showChange(c.shown, paint)
	for _, path := range c.outdated {
		diff += "  leave " + quote.VisibleName(path) +
			" (git has since checked out another version, or its stash is gone)\n"
	}
	return diff
}

// Check returns an error, which names a file, if Apply would refuse the change now.
func (c Change) Check() error { return held.Check(c.shown) }

// ErrApplied comes with an error that [Change.Apply] has met after it has changed every file.
var ErrApplied = errors.New("the change is applied")

// Apply makes the files as Diff has shown them, and takes the change off the list.
func (c Change) Apply() error {
	if err := held.Apply(c.state, c.shown); err != nil {
		return err
	}
	if _, err := held.Unmark(c.state, c.Change); err != nil {
		return fmt.Errorf("%w, but git still passes over its files: %w; then approve it again", ErrApplied, err)
	}
	if err := held.Remove(c.state, c.ID); err != nil {
		return fmt.Errorf("%w, but is still listed: %w", ErrApplied, err)
	}
	c.dropRepeats()
	return nil
}

// dropRepeats takes off the list the changes that want exactly what c has put in place.
func (c Change) dropRepeats() {
	wantsSame := func(a, b held.File) bool { return a.Wanted.Equal(b.Wanted) }
	for _, s := range held.List(c.state) {
		if !slices.Equal(s.Paths, c.Paths) {
			continue
		}
		other, err := held.Load(c.state, s.ID)
		if err != nil || !slices.EqualFunc(other.Files, c.Files, wantsSame) {
			continue
		}
		if _, err := held.Unmark(c.state, other); err == nil {
			_ = held.Remove(c.state, other.ID) // if it stays, approving it changes nothing
		}
	}
}

// AboutHeld returns a question that names the files of a held change, without its diff. It can be listed
// and recorded, but not shown.
func AboutHeld(stateDir string, s held.Summary) Question {
	var names []string
	for _, path := range s.Paths {
		names = append(names, quote.VisibleName(path))
	}
	about := "the held change to " + text.Clip(strings.Join(names, ", "), 2*maxAboutBytes)
	return Question{
		ID: s.ID, Kind: Held, OffersThisTime: true, Text: changeHeading(s) + "\n" + strings.Join(names, "\n"),
		key: s.ID, about: about, stateDir: stateDir, isIncomplete: true,
		subject: heldChange{stateDir: stateDir, id: s.ID},
	}
}

func changeHeading(s held.Summary) string {
	if s.InDoubt {
		return "termjail has taken back a change to protected files. It may have been yours or the assistant's."
	}
	return "The assistant wants to change protected files."
}

// AboutChange returns the question whether a held change is to be applied. "Always" is not offered, since
// that would approve content that nobody has seen.
func AboutChange(stateDir, id string) (Question, error) {
	state, err := held.Open(stateDir)
	if err != nil {
		return Question{}, err
	}
	defer state.Close()
	loaded, err := held.Load(state, id)
	if err != nil {
		return Question{}, err
	}
	q := AboutHeld(stateDir, loaded.Summary)
	if contentBytes(loaded) > maxDiffedBytes {
		return q, nil
	}
	c := NewChange(state, loaded)
	if err := c.Check(); err != nil {
		return Question{}, err
	}
	q.isIncomplete = slices.ContainsFunc(c.shown.Files, func(f held.File) bool { return isTooBinary(f.Wanted) })
	q.Text = changeHeading(c.Summary) + "\nPrograms outside the jail will run or obey them. A yes applies this:\n" +
		strings.TrimSuffix(c.Diff(Unpainted), "\n")
	q.key = q.Text // the same change gets a new id each time that it is made
	q.subject = heldChange{stateDir: stateDir, id: id, shown: c}
	return q, nil
}

func contentBytes(c held.Change) (total int) {
	for _, f := range c.Files {
		for _, v := range []*held.Version{f.Base, f.Wanted} {
			if v != nil {
				total += len(v.Data)
			}
		}
	}
	return total
}

// A heldChange is the subject of a question about a change.
type heldChange struct {
	stateDir, id string
	// shown is what the question has shown. Its state folder is closed.
	shown Change
}

// act keeps a change to which the user has said no: it may be their own work, or a teammate's, and a host
// may have answered for them. Only `termjail approve --decline` drops one.
func (h heldChange) act(answer Answer, _ Way, record func() error) error {
	state, err := held.Open(h.stateDir)
	if err != nil {
		return err
	}
	defer state.Close()
	if _, err := held.Describe(state, h.id); errors.Is(err, fs.ErrNotExist) {
		return errors.New("it has been answered meanwhile, or has got a new id")
	}
	if err := record(); err != nil || answer == No {
		return err
	}
	h.shown.state = state
	return h.shown.Apply()
}

func (h heldChange) canBeApproved() bool {
	_, waits := h.look()
	return waits
}

func (h heldChange) look() (_ Answer, waits bool) {
	state, err := held.Open(h.stateDir)
	if err != nil {
		return Unanswered, false
	}
	defer state.Close()
	if _, err := held.Describe(state, h.id); !errors.Is(err, fs.ErrNotExist) {
		return Unanswered, true
	}
	answer, _ := answerIn(approval.In(filepath.Dir(h.stateDir)).StateOf(h.id))
	return answer, false
}

// Announce lets the servers of a workspace know that a held change has been applied or dropped, so that they
// can tell the model.
func (q Question) Announce(answer Answer) {
	_ = approval.In(filepath.Dir(q.stateDir)).Announce(q.ID, stateFor(answer, ByTerminal)) // it is only news
}
