package undo

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/termjail/termjail/internal/base/text"
)

// maxListed bounds each list of [Changes].
const maxListed = 50

// Changes lists what a call or a step has changed, as the tools report it. Paths are relative to
// the first workspace folder, and absolute in a granted project. A folder is listed if it is empty,
// if its mode has changed, or in place of all that it holds, as for .git and dependency folders.
type Changes struct {
	// ID is the id of the step, or of the last of several. It is empty if nothing can be undone.
	// For a call that has changed several projects, it joins the ids of all with a +.
	ID       string   `json:"id"`
	Created  []string `json:"created"`
	Modified []string `json:"modified"`
	Deleted  []string `json:"deleted"`
	Omitted  int      `json:"omitted"`
	// Git says in git's words what has happened in each repository.
	Git []string `json:"git,omitempty"`
	// NotUndoable names the dependency folders and the files, among the above, that are not stored.
	NotUndoable []string `json:"not_undoable,omitempty"`

	// Lost is the part of NotUndoable that existed before, and has been removed or overwritten.
	Lost []string `json:"-"`
	// Told is the part of NotUndoable that the reader knows of already. The caller sets it, and
	// [Changes.Lines] leaves it out.
	Told []string `json:"-"`
	// Mapped names the files whose stored version may be out of date; see [Step.Mapped].
	Mapped []string `json:"-"`
	// Earlier has the ids of the steps before ID, if the changes span several.
	Earlier []string `json:"-"`
	// IsOwn says that the changes are known to be those of the call alone.
	IsOwn bool `json:"-"`
	// Kept names the removed files that are kept whole for an undo, and so still take room on the disk.
	Kept []string `json:"-"`

	// described has the git folders among Modified whose changes Git describes.
	described []string
}

// summarize returns what differs between the start of the first span and the end of the
// last, at the paths that the options select. It returns nil if nothing does.
func (j *Journal) summarize(trees *treeReader, spans []span, o Options) *Changes {
	c := &Changes{Created: []string{}, Modified: []string{}, Deleted: []string{}}
	for _, s := range spans {
		j.addPreview(c, s, o)
	}
	whole := trees.joinSpans(spans)
	c.IsOwn = whole.Gated
	// If a collection has removed a tree since, the changes within it are left out.
	trees.compare(whole.Before, whole.After, func(one change) bool {
		return o.touches(one.path) && !one.after.changedAfter(whole.Until) && j.addChange(trees, c, one)
	})
	if len(c.Created)+len(c.Modified)+len(c.Deleted)+len(c.NotUndoable) == 0 {
		return nil
	}
	return c
}

// with adds the changes in another project to c, and returns the result. Either may be nil.
func (c *Changes) with(more *Changes) *Changes {
	if c == nil || more == nil {
		return cmp.Or(c, more)
	}
	if c.ID != "" && more.ID != "" {
		c.ID += idSeparator
	}
	c.ID += more.ID
	c.Omitted += more.Omitted
	c.IsOwn = c.IsOwn && more.IsOwn
	c.Earlier = append(c.Earlier, more.Earlier...)
	c.described = append(c.described, more.described...)
	for list, names := range map[*[]string][]string{
		&c.Created: more.Created, &c.Modified: more.Modified, &c.Deleted: more.Deleted,
	} {
		fit := min(len(names), maxListed-len(*list))
		*list = append(*list, names[:fit]...)
		c.Omitted += len(names) - fit
	}
	for list, names := range map[*[]string][]string{
		&c.Git: more.Git, &c.NotUndoable: more.NotUndoable, &c.Lost: more.Lost, &c.Mapped: more.Mapped,
		&c.Kept: more.Kept,
	} {
		for _, name := range names {
			*list = appendListed(*list, name)
		}
	}
	return c
}

// joinSpans returns one step with the changes of all spans.
func (trees *treeReader) joinSpans(spans []span) Step {
	whole := spans[0].step
	for _, s := range spans[1:] {
		if whole.Gated && s.step.Gated {
			whole, _ = trees.joinSteps(whole, s.step)
			continue
		}
		before := whole.Before
		whole = s.step
		whole.Before = before
		whole.Gated = false
	}
	return whole
}

// addPreview adds a span's step id to c, and the paths that an undo could not bring back exactly.
func (j *Journal) addPreview(c *Changes, s span, o Options) {
	if id := s.step.name(); s.step.ID != 0 && s.preview.isUndoable && id != c.ID {
		if c.ID != "" {
			c.Earlier = append(c.Earlier, c.ID)
		}
		c.ID = id
	}
	for _, one := range s.preview.notStored {
		if !o.touches(one.path) {
			continue
		}
		c.NotUndoable = appendListed(c.NotUndoable, j.displayPath(one.path))
		if one.isLoss && filepath.Base(one.path) != bytecodeFolder {
			c.Lost = appendListed(c.Lost, j.displayPath(one.path))
		}
	}
	for _, path := range s.kept {
		c.Kept = appendListed(c.Kept, j.displayPath(path))
	}
	for _, path := range s.step.Mapped {
		c.Mapped = appendListed(c.Mapped, j.displayPath(path))
	}
}

// appendListed appends a name to a list, unless the list has it already or is full.
func appendListed(list []string, name string) []string {
	if len(list) >= maxListed || slices.Contains(list, name) {
		return list
	}
	return append(list, name)
}

// addChange lists one changed path in c, and reports whether what it holds has to be listed too.
func (j *Journal) addChange(trees *treeReader, c *Changes, one change) (descends bool) {
	list := &c.Modified
	if !one.before.exists() {
		list = &c.Created
	} else if !one.after.exists() {
		list = &c.Deleted
	}
	isListed := !shallowEqual(one.before, one.after)
	switch isFolder := one.before.isDir() || one.after.isDir(); {
	case !isFolder, one.before.has(flagUnreadable):
	case isRepository(trees.children(one.before)) && one.after.isDir():
		isListed = j.addRepository(trees, c, one)
	case isListedAsOne(one):
		isListed = isListed || !trees.deepEqual(one.before, one.after)
	default:
		// A folder that is created or deleted with files in it is implied by those files.
		descends = true
		isImplied := list != &c.Modified && one.before.hash != one.after.hash
		isListed = isListed && !isImplied
	}
	if isListed && len(*list) < maxListed {
		*list = append(*list, j.displayPath(one.path))
	} else if isListed {
		c.Omitted++
	}
	return descends
}

// trashName is the folder to which the file tools move what they delete or replace.
const trashName = ".trash"

// isListedAsOne reports whether a folder is listed in place of all that it holds.
func isListedAsOne(c change) bool {
	name := cmp.Or(c.before.name, c.after.name)
	return name == ".git" || name == trashName || c.before.has(flagDependency) || c.after.has(flagDependency)
}

// addRepository describes the changes to a git folder and to the git folders within it. It reports
// whether there were any worth describing.
func (j *Journal) addRepository(trees *treeReader, c *Changes, folder change) (isChanged bool) {
	trees.compareAt(folder, func(one change) bool {
		if !one.before.isDir() || !one.after.isDir() {
			return false
		}
		if isRepository(trees.children(one.before)) {
			for _, line := range trees.describeRepository(trees.repository(one.before), trees.repository(one.after)) {
				c.Git = appendListed(c.Git, j.inRepository(one.path, line))
				isChanged = true
			}
		}
		return !slices.Contains([]string{"objects", "refs", "logs", "lfs"}, one.after.name)
	})
	if isChanged {
		c.described = append(c.described, j.displayPath(folder.path))
	}
	return isChanged
}

// inRepository puts the repository's name before a line about it, unless it is the repository of
// the first workspace folder.
func (j *Journal) inRepository(gitFolder, line string) string {
	if name := j.displayPath(gitFolder); name != ".git" {
		return "in " + quoteIfNeeded(strings.TrimSuffix(name, "/.git")) + ", " + line
	}
	return line
}

// displayPath returns a real path relative to the first workspace folder, with slashes. In a granted
// project it stays absolute.
func (j *Journal) displayPath(path string) string {
	if rel, err := filepath.Rel(j.folders[0], path); err == nil && !j.hasAbsolutePaths {
		path = rel
	}
	return filepath.ToSlash(path)
}

// formatPaths sorts real paths and joins the first [maxListed] of them for a message.
func (j *Journal) formatPaths(paths []string) string {
	paths = sortedSet(slices.Clone(paths))
	names := make([]string, min(len(paths), maxListed))
	for i := range names {
		names[i] = j.displayPath(paths[i])
	}
	if more := len(paths) - len(names); more > 0 {
		return joinNames(names) + " and " + strconv.Itoa(more) + " more"
	}
	return joinNames(names)
}

// Lines returns a line for each list that is not empty, and one for each change in git.
func (c *Changes) Lines() (lines []string) {
	if c == nil {
		return nil
	}
	add := func(heading string, names []string) {
		if len(names) > 0 {
			lines = append(lines, heading+": "+joinNames(names))
		}
	}
	isDescribed := func(name string) bool { return slices.Contains(c.described, name) }
	add("created", c.Created)
	add("modified", slices.DeleteFunc(slices.Clone(c.Modified), isDescribed))
	add("deleted", c.Deleted)
	for _, line := range c.Git {
		lines = append(lines, "git: "+line)
	}
	isTold := func(name string) bool { return slices.Contains(c.Told, name) }
	add("cannot be undone", slices.DeleteFunc(slices.Clone(c.NotUndoable), isTold))
	if c.Omitted > 0 {
		lines = append(lines, "omitted: "+strconv.Itoa(c.Omitted))
	}
	return lines
}

// joinNames joins names with commas. It quotes a name that could pass for several names or lines.
func joinNames(names []string) string {
	const maxNameLength = 300
	needsQuotes := func(r rune) bool { return !strconv.IsPrint(r) || strings.ContainsRune(",\"\uFFFD", r) }
	shown := make([]string, len(names))
	for i, name := range names {
		shown[i] = text.Clip(name, maxNameLength)
		if strings.ContainsFunc(name, needsQuotes) {
			shown[i] = strconv.Quote(shown[i])
		}
	}
	return strings.Join(shown, ", ")
}

// quoteIfNeeded returns one name for a message, as [joinNames] would.
func quoteIfNeeded(name string) string { return joinNames([]string{name}) }
