package undo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/termjail/termjail/jail"
)

// A Work is one tool call or command, as a [Call] in each project that it may change. Its methods do
// nothing on a nil Work. Once it has begun, they may be called from several goroutines at once.
type Work struct {
	label string
	// isGated is set for a command whose changes pass the write gate.
	isGated bool
	calls   []*Call
	// began is the same for all the calls, which is how their steps are known to belong together.
	began time.Time

	mu sync.Mutex
	// unreported has what the calls have reported to a [Work.Report] that then ran out of time.
	unreported *Changes
}

// NewWork returns work that has not begun in any project. With isGated, it is begun as by [Journal.BeginGated].
func NewWork(label string, isGated bool) *Work { return &Work{label: label, isGated: isGated} }

// Begin is [Journal.Begin] in each of the journals in which the work has not begun yet.
func (w *Work) Begin(ctx context.Context, journals ...*Journal) error {
	journals = slices.DeleteFunc(slices.Clone(journals), func(j *Journal) bool { return w.callIn(j) != nil })
	if len(journals) > 1 {
		// Without the gate, what the user saves after a call has begun counts as the call's. So none begins
		// while another project is still being stored.
		_ = inParallel(journals, func(_ int, j *Journal) error { return j.Sync(ctx) }) // Begin has the error
	}
	calls := make([]*Call, len(journals))
	err := inParallel(journals, func(i int, j *Journal) (err error) {
		if w.isGated {
			calls[i], err = j.BeginGated(ctx, w.label)
		} else {
			calls[i], err = j.Begin(ctx, w.label)
		}
		return j.inProject(err)
	})
	w.calls = append(w.calls, calls...)
	if w.began.IsZero() {
		w.began = time.Now()
	}
	if len(w.calls) > 1 {
		var projects []string
		for _, c := range w.calls {
			projects = append(projects, c.journal.Folder())
		}
		w.each(func(c *Call) { c.join(w.began, projects) })
	}
	return err
}

// inProject names the journal's project in an error, unless that is the first workspace.
func (j *Journal) inProject(err error) error {
	if err == nil || !j.hasAbsolutePaths {
		return err
	}
	return fmt.Errorf("in %s: %w", quoteIfNeeded(j.Folder()), err)
}

// join makes a call one of several, in these projects, that began together.
func (c *Call) join(began time.Time, projects []string) {
	isOwn := func(project string) bool { return project == c.journal.Folder() }
	c.update(func() {
		c.began = began
		c.others = slices.DeleteFunc(slices.Clone(projects), isOwn)
	})
}

// HasBegunIn reports whether the work has begun in all of some journals.
func (w *Work) HasBegunIn(journals []*Journal) bool {
	return !slices.ContainsFunc(journals, func(j *Journal) bool { return w.callIn(j) == nil })
}

func (w *Work) callIn(j *Journal) *Call {
	for _, c := range w.calls {
		if c.journal == j {
			return c
		}
	}
	return nil
}

func (w *Work) each(do func(*Call)) {
	if w != nil {
		for _, c := range w.calls {
			do(c)
		}
	}
}

// JournalsToChange returns the journals in which a file tool must have begun before it changes an absolute
// path. They are two for a link from one project into another.
func (g Group) JournalsToChange(path string) []*Journal {
	journals := []*Journal{g.journalFor(path)}
	_, target := g.realPaths(path)
	if j := holderOf(g.Active, target); j != nil && j != journals[0] {
		journals = append(journals, j)
	}
	return journals
}

// MayChange says that a file tool is about to change an absolute path, or what the path holds or
// leads to. Work that names one path must name all that it changes, except for the trash. It must have
// begun in the [Group.JournalsToChange].
func (w *Work) MayChange(g Group, path string) {
	itself, target := g.realPaths(path)
	for _, real := range []string{itself, target} {
		j := holderOf(g.Active, real)
		if j == nil {
			j = g.journalFor(path)
		}
		c := w.callIn(j)
		c.update(func() { c.paths = append(c.paths, real) })
	}
}

// WriteLogs returns the logs for the command, one for each project. There are none without the gate.
func (w *Work) WriteLogs() (logs []*jail.WriteLog) {
	w.each(func(c *Call) {
		if log := c.WriteLog(); log != nil {
			logs = append(logs, log)
		}
	})
	return logs
}

// ContinueAsJob is [Call.ContinueAsJob].
func (w *Work) ContinueAsJob() { w.each((*Call).ContinueAsJob) }

// Resume says that the assistant is giving a job new input. The changes that follow make steps of
// their own, which count as the last thing that the assistant did.
func (w *Work) Resume() {
	now := time.Now()
	w.each(func(c *Call) { c.resumeAt(now) })
}

// Failed is [Call.Failed].
func (w *Work) Failed() { w.each((*Call).Failed) }

// Abort is [Call.Abort]. Afterwards the work has begun in no project.
func (w *Work) Abort() {
	if w != nil {
		w.each((*Call).Abort)
		w.calls = nil
	}
}

// Finish is [Call.Finish].
func (w *Work) Finish() { w.each((*Call).Finish) }

// End is [Call.End].
func (w *Work) End() { w.each((*Call).End) }

// Report is [Call.Report] for all the projects together.
func (w *Work) Report(ctx context.Context) (*Changes, error) {
	if w == nil {
		return nil, nil
	}
	reports := make([]*Changes, len(w.calls))
	err := inParallel(w.calls, func(i int, c *Call) (err error) {
		reports[i], err = c.Report(ctx)
		return c.journal.inProject(err)
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	all := w.unreported
	w.unreported = nil
	for _, changes := range reports {
		all = all.with(changes)
	}
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		w.unreported = all
		return nil, ctx.Err()
	}
	return all, err
}
