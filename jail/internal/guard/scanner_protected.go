package guard

// A protected file of the user's can make other paths protected: by being a link to them, or by
// being a git config that names them. This file follows those references.

import (
	"errors"
	"path"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitconfig"
	"github.com/termjail/termjail/internal/base/gitfs"
)

// isRestricted reports whether a role forbids anything about a file as it is now.
func isRestricted(role classify.Role, info files.Info) bool {
	if role == classify.NeverLink {
		return info.IsLink()
	}
	return role != classify.NoRole
}

// noteUsersFile takes in the user's version of a protected file, and protects what that refers to.
func (s *scanner) noteUsersFile(d *folder, name string, role classify.Role, info files.Info) {
	s.keepProtected(d, name)
	if info.IsLink() {
		switch {
		case role.IsConfig():
			s.protectUsersTarget(name, classify.IncludedConfig)
		case role != classify.NeverLink && role != classify.Gitfile:
			s.protectUsersTarget(name, classify.ProtectedFile)
		}
		s.protectBeneathLink(d, name)
	}
	delete(s.unreadConfigs, name)
	if role.IsConfig() {
		s.readSettings(name)
	}
}

// keepProtected enters a protected entry of d in the ledger, so that it stays protected if d
// later passes for a dependency folder.
func (s *scanner) keepProtected(d *folder, name string) {
	if d.role == classify.NoRole && s.cfg.Protected.Match(relative(name, d.root.Path), asFolder) {
		s.gaps.noteWrite(s.ledger.add(ledgerEntry{kind: protectedEntry, path: name}))
	}
}

// protectBeneathLink protects the files that globs name beneath a link of the user's, in the
// place that the link leads to.
func (s *scanner) protectBeneathLink(d *folder, link string) {
	target, links := s.files.resolve(link)
	if len(links) > 1 {
		target = link // This protects the further links too, and with them all that they lead to.
	}
	for _, rest := range s.cfg.Protected.Beneath(d.rel, path.Base(link)) {
		if !s.cfg.Protected.Excepts(path.Join(relative(link, d.root.Path), rest), asFolder) {
			s.protectUsersTarget(path.Join(target, rest), classify.ProtectedFile)
		}
	}
}

// protectTarget protects the file that name leads to, which need not exist, and the way there.
// It returns the paths whose content was not protected before.
func (s *scanner) protectTarget(name string, role classify.Role) (added []string) {
	add := func(name string, role classify.Role) {
		if !s.files.writable(name) || s.protectedTargets[folded(name)].ProtectsContent() {
			return
		}
		s.protectedTargets[folded(name)] = role
		s.protectedTargetNames[folded(path.Base(name))] = true
		if role.ProtectsContent() {
			s.queue[name] = true
			added = append(added, name)
		}
	}
	resolved, links := s.files.resolve(name)
	for _, link := range links {
		add(link, classify.ProtectedFile)
	}
	add(resolved, role)
	for dir := path.Dir(resolved); dir != "/"; dir = path.Dir(dir) {
		add(dir, classify.NeverLink)
	}
	return added
}

// protectUsersTarget is [scanner.protectTarget] for a file that the user has just named, and whose
// present content is therefore the user's.
func (s *scanner) protectUsersTarget(name string, role classify.Role) {
	for _, added := range s.protectTarget(name, role) {
		s.owner.noteUsersTarget(added)
	}
}

// readSettings notes the files that one of the user's git configs names. If the config is too
// large for that, it goes into unreadConfigs. After any other error, git cannot read it either.
func (s *scanner) readSettings(name string) {
	delete(s.unreadConfigs, name)
	entries, err := s.entriesNamingFiles(name)
	if err == nil {
		size := 0
		for _, e := range entries {
			size += e.Size()
		}
		err = s.repos.budget.Hold(name, size)
	}
	if errors.Is(err, gitfs.ErrTooLarge) {
		s.unreadConfigs[name] = true
	} else if err == nil {
		s.setSettings(name, entries)
	}
}

func (s *scanner) setSettings(name string, entries []gitconfig.Entry) {
	s.settings[name] = entries
	s.settingsStale = true
}

// entriesNamingFiles returns the entries of a config that name hooks or other configs.
func (s *scanner) entriesNamingFiles(name string) (entries []gitconfig.Entry, _ error) {
	resolved, _ := s.files.resolve(name)
	text, err := s.files.read(resolved, gitfs.MaxText)
	if errors.Is(err, gitfs.ErrTooLarge) {
		return nil, err
	}
	config, err := gitconfig.Parse(text)
	if err != nil {
		return nil, err
	}
	for _, e := range config.Entries {
		if gitfs.NamesHooks(e) || gitfs.NamesConfig(e) {
			entries = append(entries, e)
		}
	}
	return entries, nil
}

// failUnreadConfigs keeps commands from running while a config is too large to read, since the
// hooks that it names are not protected.
func (s *scanner) failUnreadConfigs() {
	for name := range s.unreadConfigs {
		s.try(name, func() error { return gitfs.ErrTooLarge })
	}
}

// followSettings protects the hooks and the included files that the repositories' configs name.
func (s *scanner) followSettings() {
	if !s.settingsStale {
		return
	}
	s.settingsStale = false
	for top := range s.repos.workTrees {
		if repo := s.repos.open(top); repo != nil {
			s.followRepository(repo, settingsWalk{top: top, byCommand: s.owner.isCommandsWorkTree(top)})
		}
	}
	// Hooks that run in a bare repository, or during a push, start from the git folder.
	for name, git := range s.repos.gitFolders {
		if path.Base(name) != ".git" {
			repo := &gitfs.Repository{Dir: name, Common: name}
			s.followRepository(repo, settingsWalk{top: name, byCommand: git.removable})
		}
	}
}

// A settingsWalk goes through the configs of one work tree or git folder.
type settingsWalk struct {
	// top is the folder that a relative core.hooksPath starts from.
	top string
	// byCommand means that a command made that folder, so that the hooks in it are not the user's.
	byCommand bool
	visited   map[string]bool
}

func (s *scanner) followRepository(repo *gitfs.Repository, walk settingsWalk) {
	walk.visited = map[string]bool{}
	s.followConfig(repo.Common+"/config", walk)
	s.followConfig(repo.Dir+"/config.worktree", walk)
}

func (s *scanner) followConfig(name string, walk settingsWalk) {
	if walk.visited[name] {
		return
	}
	walk.visited[name] = true
	for _, e := range s.settings[name] {
		switch named := gitfs.Named(e, name, walk.top, s.cfg.UserHome); {
		case named == "":
		case gitfs.NamesConfig(e):
			target, _ := s.files.resolve(named)
			s.protectUsersTarget(named, classify.IncludedConfig)
			s.followConfig(target, walk)
		case within(walk.top, named):
			s.gaps.add("core.hooksPath in " + gitfs.Native(name) +
				" names the whole work tree, so its hooks are not protected")
		case walk.byCommand:
			s.protectTarget(named, classify.ProtectedFile)
		default:
			s.protectUsersTarget(named, classify.ProtectedFile)
		}
	}
}
