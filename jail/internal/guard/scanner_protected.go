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

// forbids reports whether a role forbids anything about a file, or about a link.
func forbids(role classify.Role, isLink bool) bool {
	if role == classify.NeverLink {
		return isLink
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
		s.authors.trustFor(added, 0)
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

// A namedPath is a folder of hooks or an included config that one of the user's git configs names.
type namedPath struct {
	path     string
	isConfig bool
	// namedIn is that config, and top the work tree or git folder that uses it.
	namedIn, top string
}

// namedBySettings returns all that the repositories' configs name.
func (s *scanner) namedBySettings() (named []namedPath) {
	visited := map[[2]string]bool{}
	var follow func(top, config string)
	follow = func(top, config string) {
		if visited[[2]string{top, config}] {
			return
		}
		visited[[2]string{top, config}] = true
		for _, e := range s.settings[config] {
			name := gitfs.Named(e, config, top, s.cfg.UserHome)
			if name == "" {
				continue
			}
			named = append(named, namedPath{path: name, isConfig: gitfs.NamesConfig(e), namedIn: config, top: top})
			if gitfs.NamesConfig(e) {
				included, _ := s.files.resolve(name)
				follow(top, included)
			}
		}
	}
	for top := range s.repos.workTrees {
		if repo := s.repos.open(top); repo != nil {
			follow(top, repo.Common+"/config")
			follow(top, repo.Dir+"/config.worktree")
		}
	}
	// Hooks that run in a bare repository, or during a push, start from the git folder.
	for name := range s.repos.gitFolders {
		if path.Base(name) != ".git" {
			follow(name, name+"/config")
			follow(name, name+"/config.worktree")
		}
	}
	return named
}

// followSettings protects the hooks and the included files that the repositories' configs name.
func (s *scanner) followSettings() {
	if !s.settingsStale {
		return
	}
	s.settingsStale = false
	for _, n := range s.namedBySettings() {
		switch {
		case n.isConfig:
			s.protectUsersTarget(n.path, classify.IncludedConfig)
		case within(n.top, n.path):
			s.gaps.add("core.hooksPath in " + gitfs.Native(n.namedIn) +
				" names the whole work tree, so its hooks are not protected")
		case s.authors.madeWorkTree(n.top):
			s.protectTarget(n.path, classify.ProtectedFile)
		default:
			s.protectUsersTarget(n.path, classify.ProtectedFile)
		}
	}
}
