package undo

// This file gives the history as data, a part at a time. It lists the same paths as [Journal.History].

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"path/filepath"
	"slices"
	"time"
)

// A Timeline is a part of the history.
type Timeline struct {
	// Steps has the newest step first.
	Steps []StepSummary
	// Older counts the steps before these, and Total all that are stored.
	Older, Total int
}

// A StepSummary says when and by what a step was made, and names the first of its files.
type StepSummary struct {
	ID   int
	Time time.Time
	// By has the labels of the calls that were running.
	By []string
	// MayBeUsers says that some of the changes may be the user's own.
	MayBeUsers bool
	// IsOfBusyJob says that the step is the work of a job that is still running by itself, such as a dev server.
	IsOfBusyJob bool
	// Undone is as in [Step].
	Undone Undone
	FileList
}

// A FileList is a part of what one step has changed, or several together.
type FileList struct {
	Files []ChangedFile
	// Total counts the changed paths, with those that Files leaves out.
	Total int
	// Git says in git's words what has happened in each repository.
	Git []string
}

// A ChangedFile is a file or a folder that [Changes] would list.
type ChangedFile struct {
	// Key identifies the path, which may not be valid UTF-8, and may be shown blanked or shortened.
	Key string
	// Name is the path from [Journal.Folder], with slashes.
	Name string
	// Kind is "created", "modified" or "deleted".
	Kind     string
	IsFolder bool
}

// An Outline says what the steps that a request selects have changed, and how much of it can be undone.
type Outline struct {
	FileList
	// Steps counts the selected steps. Skipped counts those that a range leaves out.
	Steps, Skipped int
	// NotUndoable is as in [Changes].
	NotUndoable []string
}

// PathKey returns the key of a path, as [ChangedFile] has it.
func PathKey(path string) string {
	const keyBytes = 12
	sum := sha256.Sum256([]byte(path))
	return hex.EncodeToString(sum[:keyBytes])
}

// Timeline returns the latest count steps whose ids are at most newest, each with its first files.
func (j *Journal) Timeline(ctx context.Context, newest, count, files int) (t Timeline, _ error) {
	err := j.browse(ctx, func(trees *treeReader) error {
		isBusy := j.busyJobs()
		ids := j.store.stepIDs()
		t.Total = len(ids)
		ids = slices.DeleteFunc(ids, func(id int) bool { return id > newest })
		t.Older = max(0, len(ids)-count)
		for _, id := range slices.Backward(ids[t.Older:]) {
			step, err := j.store.step(id)
			if err != nil {
				continue // as in History, a damaged step does not hide the others
			}
			t.Steps = append(t.Steps, StepSummary{
				ID: id, Time: step.Time, By: step.By, MayBeUsers: step.Shared, IsOfBusyJob: isBusy(step),
				Undone: step.Undone, FileList: j.listFiles(trees, step, 0, files),
			})
		}
		return ctx.Err()
	})
	return t, err
}

// Outline describes the steps that [Options.ID] or [Options.Since] selects. It lists at most count files,
// after skipping the first skip.
func (j *Journal) Outline(ctx context.Context, o Options, skip, count int) (outline Outline, _ error) {
	err := j.browseSelection(ctx, o, func(trees *treeReader, c choice, whole span) error {
		var preview Changes
		j.addPreview(&preview, whole, Options{})
		outline = Outline{
			FileList: j.listFiles(trees, whole.step, skip, count),
			Steps:    len(c.steps), Skipped: len(c.skipped), NotUndoable: preview.NotUndoable,
		}
		return nil
	})
	return outline, err
}

// OneFile returns the options with which [Group.Undo] takes back only the file with this key, among those that
// the selected steps have changed.
func (j *Journal) OneFile(ctx context.Context, o Options, key string) (limited Options, _ error) {
	err := j.browseSelection(ctx, o, func(trees *treeReader, chosen choice, whole span) error {
		c, err := j.findChange(trees, whole.step, key)
		limited = o.startingAt(chosen.steps[0].name())
		limited.Paths = []string{c.path}
		return err
	})
	return limited, err
}

// Subject returns the project that a request is mainly about, and the number of the step that it names, or 0.
// Without an id, that is the project with the latest selected step. For an invalid request it is the first.
func (g Group) Subject(ctx context.Context, o Options) (folder string, number int) {
	parts, err := g.split(o)
	parts = slices.DeleteFunc(parts, func(p part) bool { return slices.Contains(g.Withdrawn, p.journal) })
	if err != nil || len(parts) == 0 {
		return g.Active[0].Folder(), 0
	}
	first := parts[0]
	if id := first.options.ID + first.options.Since; id != "" {
		step, _ := first.journal.store.stepByText(id) // a step that is gone has the number 0
		return first.journal.Folder(), step.ID
	}
	if len(parts) > 1 {
		if steps, _ := g.stepsOf(ctx, parts); len(steps) > 0 {
			first = slices.MaxFunc(steps, func(a, b groupStep) int { return a.Time.Compare(b.Time) }).part
		}
	}
	return first.journal.Folder(), 0
}

// Cause returns what stands in the way of the undo, as a clause.
func (e *ConflictError) Cause() string { return e.cause }

// browse calls read under the journal's lock, with the history up to date.
func (j *Journal) browse(ctx context.Context, read func(*treeReader) error) error {
	return j.withLock(ctx, func() error {
		// On a full disk, what is stored can still be shown.
		_ = j.snapshot(ctx, neverCollect)
		if err := errors.Join(j.store.objects.Refresh(), j.store.checkImported()); err != nil {
			return err
		}
		return read(j.newHistoryReader())
	})
}

// browseSelection is like [Journal.browse], and gives read the selected steps, singly and as one.
func (j *Journal) browseSelection(ctx context.Context, o Options, read func(*treeReader, choice, span) error) error {
	if (o.ID == "") == (o.Since == "") {
		return errors.New("give either an id, for one step, or since, for a step and all later ones")
	}
	o.Paths = nil
	return j.browse(ctx, func(trees *treeReader) error {
		j.store.countSteps()
		c, err := j.choose(trees, o)
		if err != nil {
			return err
		}
		whole := span{step: c.steps[len(c.steps)-1]}
		if o.ID != "" {
			whole.preview = previewUndo(j.newHistoryReader(), whole.step)
			return read(trees, c, whole)
		}
		// Starting from what an undo would give leaves out what the user changed between the steps.
		p, err := makePlan(trees, c.steps, whole.step.After, request{Options: Options{Force: true}})
		if err != nil {
			return err
		}
		whole.step.Before = p.want
		whole.preview.notStored = p.notStored
		return read(trees, c, whole)
	})
}

// eachListed visits every path that [Changes] would list for a step if its lists had no bound. It returns
// what has happened in git.
func (j *Journal) eachListed(trees *treeReader, step Step, visit func(c change, kind string)) (git []string) {
	trees.compare(step.Before, step.After, func(c change) bool {
		if c.after.changedAfter(step.Until) {
			return false
		}
		one := Changes{Git: git}
		descends := j.addChange(trees, &one, c)
		git = one.Git
		switch {
		case len(one.Created) > 0:
			visit(c, "created")
		case len(one.Deleted) > 0:
			visit(c, "deleted")
		case len(one.Modified) > len(one.described):
			visit(c, "modified")
		}
		return descends
	})
	return git
}

func (j *Journal) listFiles(trees *treeReader, step Step, skip, count int) (list FileList) {
	git := j.eachListed(trees, step, func(c change, kind string) {
		if list.Total >= skip && len(list.Files) < count {
			list.Files = append(list.Files, ChangedFile{
				Key: PathKey(c.path), Name: j.pathInProject(c.path), Kind: kind,
				IsFolder: !c.before.isFile() && !c.after.isFile(),
			})
		}
		list.Total++
	})
	list.Git = git
	return list
}

func (j *Journal) pathInProject(path string) string {
	if rel, err := filepath.Rel(j.Folder(), path); err == nil {
		path = rel
	}
	return filepath.ToSlash(path)
}

func (j *Journal) findChange(trees *treeReader, step Step, key string) (found change, _ error) {
	j.eachListed(trees, step, func(c change, _ string) {
		if PathKey(c.path) == key {
			found = c
		}
	})
	if found.path == "" {
		return found, cmp.Or(trees.err, errors.New("that file is not among these changes; list them again"))
	}
	return found, nil
}
