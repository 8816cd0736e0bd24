package session

// The user can add and remove grants while a session lives, with `termjail allow`. Whatever needs the
// policy asks [Session.Config] first, and brings itself up to date: the jail in jail.go, and the file
// tools and undo in workspace.go.

import (
	"slices"
	"sync"

	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/internal/jobs"
)

// liveGrants holds the settings with the latest grants, and what the model knows of those.
type liveGrants struct {
	mu      sync.Mutex
	current *config.Config
	// told is the settings whose grants the model was last told of.
	told *config.Config
	// triedPorts is the granted ports as of the last try to publish them.
	triedPorts []uint16
	// portsNote says which ports cannot be published, and toldOfPorts is what the model was last told.
	portsNote, toldOfPorts string
}

// Config returns the settings with the grants that are stored now. A session for the user runs one
// command, and keeps those of its start.
func (s *Session) Config() *config.Config {
	if s.forUser {
		return s.cfg
	}
	s.grants.mu.Lock()
	defer s.grants.mu.Unlock()
	s.grants.current = s.grants.current.WithCurrentGrants()
	return s.grants.current
}

// FollowGrants is for the start of each call, and does not wait. It begins to store a new project for undo. If
// there is a jail, it has the granted ports published, and begins any change of policy that is due.
func (s *Session) FollowGrants() {
	s.followProjectsSoon()
	if j := s.starter.running(); j != nil {
		s.publishGranted(j)
		s.starter.startIfOutdated()
	}
}

func (s *Session) publishGranted(j *Jail) {
	s.Config()
	s.grants.mu.Lock()
	defer s.grants.mu.Unlock()
	cfg := s.grants.current
	s.grants.triedPorts = cfg.GrantedPorts
	s.grants.portsNote = ""
	if err := j.publish(cfg.GrantedPorts); err != nil {
		s.grants.portsNote = explain.GrantedPortFails(err)
	}
}

// replace puts settings in the place of others, unless the grants have changed since.
func (g *liveGrants) replace(old, next *config.Config) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.current == old {
		g.current = next
	}
}

// takeGrantNotes returns the notes about what has become of the grants since it was last called.
func (s *Session) takeGrantNotes() (notes []string) {
	g := &s.grants
	g.mu.Lock()
	before, now := g.told, g.current
	g.told = now
	if g.portsNote != g.toldOfPorts && g.portsNote != "" {
		notes = append(notes, g.portsNote)
	}
	g.toldOfPorts = g.portsNote
	g.mu.Unlock()
	if s.starter.takeReplacement() && s.hasRunningJobs() {
		notes = append(notes, explain.GrantedPathReplaced)
	}
	if before == now {
		return notes
	}
	added, removed := onlyIn(now.FileGrants(), before.FileGrants()), onlyIn(before.FileGrants(), now.FileGrants())
	if len(added)+len(removed) > 0 {
		notes = append(notes, explain.GrantsChanged(asTyped(added), asTyped(removed), s.hasRunningJobs()))
	}
	if len(onlyIn(now.Projects, before.Projects)) > 0 {
		notes = append(notes, explain.Projects(now.Workspace))
	}
	return append(notes, onlyIn(now.GrantNotices, before.GrantNotices)...)
}

func (s *Session) hasRunningJobs() bool {
	started, _ := s.Jobs.List()
	return slices.ContainsFunc(started, func(job *jobs.Job) bool { return job.State().Status == jobs.Running })
}

// onlyIn returns the items of list that other lacks.
func onlyIn[T comparable](list, other []T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return slices.Contains(other, item) })
}

func asTyped(grants []config.Grant) (typed []string) {
	for _, g := range grants {
		typed = append(typed, g.String())
	}
	return typed
}

// GrantFailures returns a note for each grant that is stored and not in force.
func (s *Session) GrantFailures() []string {
	notes := slices.Clone(s.Config().GrantNotices)
	s.grants.mu.Lock()
	defer s.grants.mu.Unlock()
	if s.grants.portsNote != "" {
		notes = append(notes, s.grants.portsNote)
	}
	return notes
}
