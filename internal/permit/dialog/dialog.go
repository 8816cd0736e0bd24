// Package dialog puts a question to the user in a window on the desktop, from outside the jail.
//
// Windows gets a window of this process, macOS an alert of osascript, and Linux zenity or kdialog.
// A program that fails or is killed gives no answer. Nothing is loaded or started before a question.
//
// The dialog is only as far out of a command's reach as the desktop is. Find checks what paths can
// tell about that. On Linux, the caller must also know that the jail closes the user's Unix sockets.
package dialog

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// A Question is shown as plain text. The caller spells out control and bidirectional characters,
// apart from line feeds and tabs. A long title is cut short, so the text must say all that matters.
type Question struct {
	Title, Text  string
	OffersAlways bool
}

// A Choice is the user's answer.
type Choice int

// The choices. The zero value is no answer: the dialog was closed, it crashed, or the time ran out.
const (
	Dismissed Choice = iota
	No
	ThisTime
	Always
)

// labels are the buttons' texts. They contain no character that marks a mnemonic.
var labels = map[Choice]string{
	Dismissed: "Later",
	No:        "No",
	ThisTime:  "Yes, this time",
	Always:    "Always for this workspace",
}

// choices lists the buttons of a question, with the default first.
func (q Question) choices() []Choice {
	if q.OffersAlways {
		return []Choice{No, ThisTime, Always}
	}
	return []Choice{No, ThisTime}
}

const (
	// readingTime is the least time in which a person can have seen a question. An earlier answer
	// comes from a key or a click that was meant for another window.
	readingTime = 2 * time.Second
	// maxShowings bounds how often a question comes back after answers that were too early.
	maxShowings = 3
)

// A showFunc shows a question whose text has been laid out, and waits until the dialog is gone.
type showFunc func(context.Context, Question) (Choice, error)

// A Desktop shows dialogs.
type Desktop struct {
	show showFunc
	// readingTime is a field so that tests need not wait for it.
	readingTime time.Duration
}

// Find returns nil if no dialog can be shown. isTrusted says whether commands cannot write a path;
// a program that they could have written is never run. Ask calls isTrusted again, as grants change.
func Find(isTrusted func(path string) bool) *Desktop {
	show := find(isTrusted)
	if show == nil {
		return nil
	}
	return &Desktop{show: show, readingTime: readingTime}
}

// Fits reports whether the user would see the whole of the text, on a small laptop screen too.
func (d *Desktop) Fits(q Question) bool {
	_, fits := layOut(q)
	return fits
}

// Ask shows the question and waits for the answer. When ctx ends it closes the dialog, and returns
// Dismissed. An error means that the question could not be shown, as when it does not fit.
func (d *Desktop) Ask(ctx context.Context, q Question) (Choice, error) {
	q, fits := layOut(q)
	if !fits {
		return Dismissed, errors.New("the question is too long for a dialog")
	}
	for range maxShowings {
		began := time.Now()
		choice, err := d.show(ctx, q)
		switch {
		case ctx.Err() != nil:
			return Dismissed, nil
		case err != nil:
			return Dismissed, fmt.Errorf("showing a dialog: %w", err)
		case choice == Dismissed, time.Since(began) >= d.readingTime:
			return choice, nil
		}
	}
	return Dismissed, nil
}
