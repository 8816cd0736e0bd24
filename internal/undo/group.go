package undo

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/statedir"
	"github.com/termjail/termjail/internal/workspace"
)

// A Group is the journals of one process, one for each project. Each has a store and step numbers of
// its own. So once there are several, a step's id starts with the name of its project, as in app-3f9a:7.
type Group struct {
	// Active has the journal of the first workspace, and then those of the granted projects.
	Active []*Journal
	// Withdrawn has the journals of the projects that are no longer granted. Nothing is undone in them.
	Withdrawn []*Journal
}

const (
	// nameSeparator stands between the name of a project and the number of a step.
	nameSeparator = ":"
	// idSeparator joins the ids of one call's steps in several projects.
	idSeparator = "+"
)

// OpenBeside returns a journal for another project of the same process. It names files by their absolute
// paths, and from now on both journals put their project's name in their ids.
func (j *Journal) OpenBeside(settings Settings) *Journal {
	other := Open(settings, j.workspace)
	other.session = j.session
	other.hasAbsolutePaths = true
	other.firstStore = j.store
	other.store.namesProject.Store(true)
	j.store.namesProject.Store(true)
	return other
}

// SetRules has snapshots tell secret files and dependency folders by rules that stay as they are, from
// [workspace.Files.Pinned]. A job can go on writing in a project that the latest rules no longer cover.
func (j *Journal) SetRules(pinned *workspace.Files) { j.rules.Store(pinned) }

// RestIfIdle stops watching the project and using its store, unless a call is running or the journal is
// busy, and reports whether it has. The next snapshot starts as the first one does.
func (j *Journal) RestIfIdle() (isResting bool) {
	select {
	case j.lock <- struct{}{}:
	default:
		return false
	}
	_ = j.runAndUnlock(func() error { // a closed journal needs no rest
		if isResting = len(j.currentCalls()) == 0; isResting {
			j.removeLiveRecord()
			j.watcher.close()
			j.watcher = newChangeWatcher(j.folders)
			j.dirty.flags |= scanDeep
			j.rules.Store(j.workspace)
		}
		return nil
	})
	return isResting
}

// Folder returns the first folder of the journal's project.
func (j *Journal) Folder() string { return j.settings.Folders[0] }

// projectName returns the name that the ids of the store's steps can start with.
func (s *store) projectName() string { return statedir.ShortName(filepath.Dir(s.dir)) }

func (g Group) all() []*Journal { return slices.Concat(g.Active, g.Withdrawn) }

// journalFor returns the active journal that records an absolute path, or else the first.
func (g Group) journalFor(path string) *Journal {
	itself, target := g.realPaths(path)
	for _, real := range []string{itself, target} {
		if j := holderOf(g.Active, real); j != nil {
			return j
		}
	}
	return g.Active[0]
}

func (g Group) realPaths(path string) (itself, target string) {
	var folders []string
	for _, j := range g.Active {
		folders = append(folders, j.folders...)
	}
	return realPaths(path, folders)
}

// holderOf returns the first of the journals that records a real path, or nil.
func holderOf(journals []*Journal, path string) *Journal {
	for _, j := range journals {
		if paths.WithinAny(path, j.folders) {
			return j
		}
	}
	return nil
}

// inParallel calls do for each item at once, and joins the errors.
func inParallel[T any](items []T, do func(i int, item T) error) error {
	if len(items) == 1 {
		return do(0, items[0])
	}
	errs := make([]error, len(items))
	var running sync.WaitGroup
	for i, item := range items {
		running.Go(func() { errs[i] = do(i, item) })
	}
	running.Wait()
	return errors.Join(errs...)
}

// A part is what a request means in one project.
type part struct {
	journal *Journal
	options Options
}

// split returns a part for each project that a request may mean. Without an id or paths, that is all.
func (g Group) split(o Options) ([]part, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	parts, err := g.splitPaths(o)
	ids := o.ID + o.Since
	if err != nil || ids == "" {
		return parts, err
	}
	var named []part
	for id := range strings.SplitSeq(ids, idSeparator) {
		if id = strings.TrimSpace(id); id == "" {
			return nil, fmt.Errorf("%.80q has an empty part; give ids as the history lists them, joined by %s",
				ids, idSeparator)
		}
		j, err := g.journalOfStep(id, parts)
		if err != nil {
			return nil, err
		}
		if indexOfPart(named, j) >= 0 {
			return nil, fmt.Errorf("%.80q names two steps of one project; give one, or since", ids)
		}
		p := part{j, o}
		if o.ID != "" {
			p.options.ID = id
		} else {
			p.options.Since = id
		}
		p.options.Paths = nil
		if i := indexOfPart(parts, j); i >= 0 {
			p.options.Paths = parts[i].options.Paths
		}
		named = append(named, p)
	}
	if len(o.Paths) == 0 {
		return named, nil
	}
	for _, p := range parts {
		if indexOfPart(named, p.journal) < 0 {
			return nil, fmt.Errorf("%s lies in another project than step %s; list the steps that changed it",
				quoteIfNeeded(p.options.Paths[0]), ids)
		}
	}
	return slices.DeleteFunc(named, func(p part) bool { return len(p.options.Paths) == 0 }), nil
}

func indexOfPart(parts []part, j *Journal) int {
	return slices.IndexFunc(parts, func(p part) bool { return p.journal == j })
}

// splitPaths gives each project the paths that lie in it. Without paths, every project gets a part.
func (g Group) splitPaths(o Options) (parts []part, _ error) {
	if len(o.Paths) == 0 {
		for _, j := range g.all() {
			parts = append(parts, part{j, o})
		}
		return parts, nil
	}
	whole := o
	whole.Paths = nil
	for _, path := range o.Paths {
		j := g.journalFor(path)
		if former := holderOf(g.Withdrawn, path); former != nil && holderOf(g.Active, path) == nil {
			return nil, withdrawnError(former.Folder())
		}
		if indexOfPart(parts, j) < 0 {
			parts = append(parts, part{j, whole})
		}
		own := &parts[indexOfPart(parts, j)].options
		own.Paths = append(own.Paths, path)
	}
	for i := range parts {
		if err := parts[i].journal.resolveOptions(&parts[i].options); err != nil {
			return nil, err
		}
	}
	return parts, nil
}

// journalOfStep returns the active journal that an id belongs to. A bare number belongs to the first of
// the parts, and is refused if another of them has such a step.
func (g Group) journalOfStep(id string, parts []part) (*Journal, error) {
	name, _, hasName := strings.Cut(id, nameSeparator)
	if !hasName {
		var full []string
		isElsewhere := false
		for i, p := range parts {
			if step, err := p.journal.store.stepByText(id); err == nil {
				full = append(full, step.name()+" in "+quoteIfNeeded(p.journal.Folder()))
				isElsewhere = isElsewhere || i > 0
			}
		}
		if isElsewhere {
			return nil, fmt.Errorf("each project numbers its own steps, so give the whole id: %s",
				strings.Join(full, ", or "))
		}
		return parts[0].journal, nil
	}
	found := slices.DeleteFunc(g.all(), func(j *Journal) bool { return j.store.projectName() != name })
	switch {
	case len(found) == 0:
		return nil, fmt.Errorf("there is no step %.60q in the projects that are granted now; "+
			"the history lists their steps", id)
	case len(found) > 1:
		return nil, fmt.Errorf("two projects have the name %s; give paths without an id", name)
	case slices.Contains(g.Withdrawn, found[0]):
		return nil, withdrawnError(found[0].Folder())
	}
	return found[0], nil
}

func withdrawnError(project string) error {
	return fmt.Errorf("the project %s is gone or no longer granted. Its history is kept, "+
		"and the user can run termjail history and termjail undo in that folder", quoteIfNeeded(project))
}

// selectedSteps returns the steps that have changed a path which the part selects, the oldest first.
func (g Group) selectedSteps(ctx context.Context, p part) (steps []Step, _ error) {
	j := p.journal
	err := j.withLock(ctx, func() error {
		if slices.Contains(g.Active, j) {
			// Only a scan makes a step of what a killed server was doing.
			if slices.ContainsFunc(j.otherRecords(), func(r liveRecord) bool { return r.isDead }) {
				j.dirty.flags |= scanDeep
			}
			_ = j.snapshot(ctx, neverCollect) // on a full disk, what is stored can still be read
		}
		steps = j.store.steps()
		if len(p.options.Paths) == 0 {
			return nil
		}
		if err := j.store.objects.Refresh(); err != nil {
			return err
		}
		trees := j.store.newTreeReader()
		steps = slices.DeleteFunc(steps, func(step Step) bool { return !trees.changesSelected(step, p.options) })
		return nil
	})
	return steps, errors.Join(err, ctx.Err())
}
