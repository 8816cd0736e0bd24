package session

// The user can grant other projects as workspaces. The one jail then covers them all, but each has an undo
// journal of its own, in the state folder that a server started there would use.

import (
	"context"
	"slices"

	"github.com/termjail/termjail/internal/statedir"
	"github.com/termjail/termjail/internal/undo"
)

// A project is a folder that is granted as a workspace, or has been while the session lived.
type project struct {
	journal *undo.Journal
	// release ends the hold on the project's state folder. It is nil while the journal rests.
	release func()
}

// Projects returns the folder of each project that has an undo history of its own. The first is the
// workspace that the session was started with.
func (s *Session) Projects() []string {
	cfg := s.Config()
	return slices.Concat(cfg.Workspace[:1], cfg.Projects)
}

// followProjects opens the journals of the projects that w has, and lets the others rest once no job is
// left that can write there. The caller holds the recorder's opening.
func (s *Session) followProjects(w *Workspace, first *undo.Journal) undo.Group {
	r := &s.recorder
	group := undo.Group{Active: []*undo.Journal{first}}
	for _, folder := range w.config.Projects {
		group.Active = append(group.Active, s.openProject(w, first, folder))
	}
	for _, p := range r.projects {
		if slices.Contains(group.Active, p.journal) {
			continue
		}
		group.Withdrawn = append(group.Withdrawn, p.journal)
		if p.release != nil && p.journal.RestIfIdle() {
			p.release()
			p.release = nil
		}
	}
	return group
}

func (s *Session) openProject(w *Workspace, first *undo.Journal, folder string) *undo.Journal {
	r := &s.recorder
	i := slices.IndexFunc(r.projects, func(p *project) bool { return p.journal.Folder() == folder })
	if i < 0 {
		settings := undo.SettingsOfProject(folder, w.config, w.Policy)
		settings.ByUser = s.forUser
		i = len(r.projects)
		r.projects = append(r.projects, &project{journal: first.OpenBeside(settings)})
	}
	p := r.projects[i]
	p.journal.SetRules(w.pinned)
	if p.release != nil {
		return p.journal
	}
	// The record lets `termjail undo` find the history from that folder, and keeps `termjail clean` away.
	var err error
	if p.release, err = statedir.Hold(statedir.For(w.config.StateRoot, folder), []string{folder}); err != nil {
		s.log.Warn("a project's state folder could not be marked as in use", "project", folder, "error", err)
	}
	if !s.forUser {
		r.storeInBackground(p.journal)
	}
	return p.journal
}

// followProjectsSoon brings the journals up to date with the grants, in the background. So a project is
// being stored while the assistant is still reading it.
func (s *Session) followProjectsSoon() {
	r := &s.recorder
	group := r.latest.Load()
	isFor := func(j *undo.Journal, folder string) bool { return j.Folder() == folder }
	if group != nil && !slices.EqualFunc(group.Active[1:], s.Config().Projects, isFor) {
		r.inBackground(func(ctx context.Context) { _, _ = s.Journals(ctx) }) // a call that needs them gets the error
	}
}
