package undo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/termjail/termjail/internal/base/text"
)

// A Listing says how much of the history is shown, and where.
type Listing struct {
	// Steps bounds the steps that are listed, and PerFile the lines of one file's diff.
	Steps, PerFile int
	// Show is given each line, for as long as it returns true.
	Show func(line string) bool
}

// History shows the latest steps, the newest first. With [Options.ID] it shows that step's diff.
// With [Options.Since] it shows the steps from that one on, and their combined diff. It never shows
// the content of a secret file.
func (j *Journal) History(ctx context.Context, o Options, l Listing) error {
	if err := j.resolveOptions(&o); err != nil {
		return err
	}
	return j.withLock(ctx, func() error {
		// On a full disk, what is stored can still be shown.
		_ = j.snapshot(ctx, neverCollect)
		if err := errors.Join(j.store.objects.Refresh(), j.store.checkImported()); err != nil {
			return err
		}
		trees := j.newHistoryReader()
		if o.ID+o.Since == "" {
			j.showSteps(trees, j.store.steps(), o, l)
			return ctx.Err()
		}
		j.store.countSteps()
		c, err := j.choose(trees, o)
		if err != nil {
			return err
		}
		return j.showChoice(ctx, trees, c, o, l)
	})
}

// newHistoryReader returns a reader for showing steps. The store may have steps of a server that was started
// with further folders, and only the user is shown what changed in those.
func (j *Journal) newHistoryReader() *treeReader {
	trees := j.store.newTreeReader()
	if !j.settings.ByUser {
		trees.shown = j.folders
	}
	return trees
}

// hidesChanges reports whether a step has changed a folder that is not shown.
func (trees *treeReader) hidesChanges(step Step) bool {
	after := trees.children(rootEntry(step.After))
	return slices.ContainsFunc(trees.children(rootEntry(step.Before)), func(folder entry) bool {
		return !trees.shows(folder.name) && !identical(folder, after.find(folder.name))
	})
}

// showSteps shows a heading and a summary for the latest steps that changed a selected path.
func (j *Journal) showSteps(trees *treeReader, steps []Step, o Options, l Listing) {
	const maxLineLength = 300
	steps = slices.DeleteFunc(slices.Clone(steps), func(step Step) bool { return !trees.changesSelected(step, o) })
	older := max(0, len(steps)-l.Steps)
	for _, step := range slices.Backward(steps[older:]) {
		l.Show(step.heading())
		for _, line := range j.stepLines(step, o) {
			l.Show("  " + text.Clip(line, maxLineLength))
		}
	}
	if older > 0 {
		l.Show(fmt.Sprintf("The steps from %s to %s are kept too.", steps[0].name(), steps[older-1].name()))
	}
}

// stepLines sums up a step's changes to the selected paths.
func (j *Journal) stepLines(step Step, o Options) []string {
	trees := j.newHistoryReader()
	step.Mapped = slices.DeleteFunc(slices.Clone(step.Mapped), func(path string) bool { return !trees.shows(path) })
	lines := j.summarize(trees, []span{{step: step, preview: previewUndo(trees, step)}}, o).Lines()
	if trees.hidesChanges(step) {
		lines = append(lines, "Its changes in folders that this server was not given are left out.")
	}
	return lines
}

// showChoice shows the chosen steps and their combined diff.
func (j *Journal) showChoice(ctx context.Context, trees *treeReader, c choice, o Options, l Listing) error {
	whole := c.steps[len(c.steps)-1]
	if o.ID != "" {
		for _, line := range append([]string{whole.heading()}, j.stepLines(whole, o)...) {
			l.Show(line)
		}
		return j.showDiff(ctx, trees, whole, o, l)
	}
	j.showSteps(trees, c.steps, o, l)
	if len(c.skipped) > 0 {
		l.Show(skippedStepsRemark(c.skipped))
	}
	// The diff starts from the state that undoing the steps would give, so that it leaves out what
	// the user changed between them.
	p, err := makePlan(trees, c.steps, whole.After, request{Options: Options{Paths: o.Paths, Force: true}})
	if err != nil {
		return err
	}
	whole.Before, whole.Mapped = p.want, nil // each step has named its own
	l.Show("Together:")
	for _, line := range j.summarize(trees, []span{{step: whole}}, o).Lines() {
		l.Show("  " + line)
	}
	return j.showDiff(ctx, trees, whole, o, l)
}

// showDiff shows a diff of each selected file that a step has changed.
func (j *Journal) showDiff(ctx context.Context, trees *treeReader, step Step, o Options, l Listing) error {
	isSecret, err := j.workspace.LooksSecret()
	if err != nil {
		return err
	}
	goesOn := true
	trees.compare(step.Before, step.After, func(c change) bool {
		if !goesOn || ctx.Err() != nil || !o.touches(c.path) || c.after.changedAfter(step.Until) {
			return false
		}
		wasUnreadableFolder := c.before.isDir() && c.before.has(flagUnreadable)
		if isListedAsOne(c) || wasUnreadableFolder {
			return false
		}
		isHidden := isSecret(c.path) || trees.wasSecret(c.before) || trees.wasSecret(c.after)
		lines := trees.diffLines(c, quoteIfNeeded(j.displayPath(c.path)), isHidden)
		if len(lines) > l.PerFile {
			remark := fmt.Sprintf("[%d more lines of this diff are left out.]", len(lines)-l.PerFile)
			lines = append(lines[:l.PerFile], remark)
		}
		goesOn = !slices.ContainsFunc(lines, func(line string) bool { return !l.Show(line) })
		return true
	})
	if trees.err != nil {
		return trees.err
	}
	return ctx.Err()
}

// maxDiffSize bounds the size of a file whose diff is shown.
const maxDiffSize = 1 << 20

// diffLines returns the unified diff of one path, or a line that says why there is none.
func (trees *treeReader) diffLines(c change, name string, isHidden bool) (lines []string) {
	if c.before.exists() && c.after.exists() && c.before.mode != c.after.mode {
		lines = append(lines, fmt.Sprintf("%s: the mode was %v, and is %v", name, c.before.mode, c.after.mode))
	}
	var sides [2][]byte
	names := [2]string{"/dev/null", "/dev/null"}
	prefixes := [2]string{"a/", "b/"}
	for i, e := range []entry{c.before, c.after} {
		switch {
		case !e.isFile(), c.before.hash == c.after.hash && !e.wasNotStored():
			continue
		case isHidden:
			return append(lines, name+": a secret file, which is not shown")
		case e.size > maxDiffSize:
			return append(lines, name+": a binary or large file")
		}
		content, err := trees.read(e.hash)
		if err != nil {
			return append(lines, name+": a version of it is not stored")
		} else if text.SniffQuickly(content).Binary {
			return append(lines, name+": a binary or large file")
		}
		names[i] = prefixes[i] + strings.TrimPrefix(name, "/")
		sides[i] = []byte(text.Decode(content))
		if e.mode.Type() == fs.ModeSymlink {
			sides[i] = fmt.Appendf(nil, "a link to %s\n", content)
		}
	}
	patch := string(diff.Diff(names[0], sides[0], names[1], sides[1]))
	// The first line only repeats the two names.
	return append(lines, strings.Split(strings.TrimSuffix(patch, "\n"), "\n")[1:]...)
}
