package guard

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/files"
)

// These name the isDir argument.
const (
	asFolder = true
	asFile   = false
)

// A classifier says what a path is: secret, protected, a part of a repository or of a dependency
// folder. To what [classify] tells from names, it adds what git tracks, where links lead, and what
// was guarded before. Its methods only read. A [scanner] fills its maps.
type classifier struct {
	cfg    Config
	files  *rootFiles
	repos  *repositories
	ledger *ledger
	// findsSecrets is false where a secret file could not be hidden anyway.
	findsSecrets bool

	// folders holds every folder that has been scanned, by path.
	folders map[string]*folder
	// hidden holds the files and folders that have been found to be secret.
	hidden map[string]bool
	// unmasked holds the secret files, with their modification times, where findsSecrets is false.
	unmasked map[string]time.Time

	// secretTargets maps the target of each secret-named link to the link's secret origin.
	secretTargets map[string]string
	// protectedTargets holds the [folded] paths that are protected whatever their names, because
	// a link, a git setting or [Config.ProtectedPaths] leads to them.
	protectedTargets map[string]classify.Role
	// These hold the last names of the two maps' keys, which rule out most files quickly.
	secretTargetNames, protectedTargetNames map[string]bool
}

// subfolder returns what follows for a folder in d from its name, before it has been read.
func (c *classifier) subfolder(d *folder, name string) *folder {
	sub := &folder{
		path:         path.Join(d.path, name),
		root:         d.root,
		parent:       d,
		secret:       c.cfg.Secret.Step(d.secret, d.rel, name, asFolder),
		secretOrigin: d.secretOrigin,
		dependency:   d.dependency,
		removable:    d.removable,
	}
	sub.rel = relative(sub.path, d.root.Path)
	sub.role, sub.protected = c.roleOf(d, name, asFolder)
	if origin, isTarget := c.secretTargets[sub.path]; isTarget && sub.secret == classify.Unmatched {
		sub.secret = classify.Matched
		sub.secretOrigin = origin
	}
	if d.git != nil {
		sub.gitPath = strings.ToLower(name)
	} else if d.gitPath != "" {
		sub.gitPath = d.gitPath + "/" + strings.ToLower(name)
	}
	// In git's stores, as in a dependency folder, a file's name says nothing about it.
	isGitStore := d.git != nil && classify.IsGitStore(name)
	if isGitStore || classify.IsDependencyName(name) {
		sub.dependency = sub
	}
	return sub
}

// folderAt returns what is known of a folder beneath a root, or else what follows from its names.
func (c *classifier) folderAt(root *Root, name string) *folder {
	if d := c.folders[name]; d != nil {
		return d
	}
	if name == root.Path {
		return &folder{path: name, root: root}
	}
	d := c.subfolder(c.folderAt(root, path.Dir(name)), path.Base(name))
	if d.role == classify.NoRole && classify.IsDotGit(path.Base(name)) {
		d.git = &gitFolder{}
	}
	return d
}

// parentAt returns the folder that holds a path, or nil if the path is not beneath a root.
func (c *classifier) parentAt(name string) *folder {
	root := c.files.rootOf(name)
	if root == nil || name == root.Path {
		return nil
	}
	return c.folderAt(root, path.Dir(name))
}

// isInstalled reports whether d is, or lies in, a dependency folder in which git tracks nothing.
// The patterns do not apply there.
func (c *classifier) isInstalled(d *folder) bool {
	return d.dependency != nil && !c.repos.mayTrackFolder(d.dependency.path)
}

// roleOf returns the role of an entry of d, and what the patterns for protected files make of it.
func (c *classifier) roleOf(d *folder, name string, isDir bool) (classify.Role, classify.State) {
	if !d.root.Writable {
		return classify.NoRole, classify.Unmatched
	}
	state := c.cfg.Protected.Step(d.protected, d.rel, name, isDir)
	if state == classify.Matched {
		inProtected := d.protected == classify.Matched
		if inProtected || !c.isInstalled(d) || c.ledger.has(protectedEntry, path.Join(d.path, name)) {
			return classify.ProtectedFile, state
		}
		state = classify.Unmatched
	}

	role := classify.NoRole
	if d.protected != classify.Matched {
		role = d.roleByPlace(name)
	}
	if !role.ProtectsContent() && c.protectedTargetNames[folded(name)] {
		role = cmp.Or(c.protectedTargets[folded(path.Join(d.path, name))], role)
	}
	if role == classify.NoRole && !isDir && c.leadsToProtected(d, name) {
		role = classify.NeverLink
	}

	fitsKind := !isDir || role.FitsFolder()
	if role == classify.NoRole || !fitsKind {
		return classify.NoRole, state
	}
	// A link on the way to a pointer's target would lead git outside, whatever the user has excepted there.
	isOnTheWay := role == classify.NeverLink && c.protectedTargets[folded(path.Join(d.path, name))] == role
	if !isOnTheWay && c.cfg.Protected.Excepts(path.Join(d.rel, name), isDir) {
		return classify.NoRole, state
	}
	return role, state
}

// fileRole returns the role of an entry of d that is not a folder.
func (c *classifier) fileRole(d *folder, name string) classify.Role {
	role, _ := c.roleOf(d, name, asFile)
	return role
}

// leadsToProtected reports whether a glob names an entry of d as a folder of protected files, as
// **/.github/hooks names .github.
func (c *classifier) leadsToProtected(d *folder, name string) bool {
	return c.cfg.Protected.Beneath(d.rel, name) != nil && !c.isInstalled(d)
}

// matchesSecret reports whether the patterns for secret files select an entry of d.
func (c *classifier) matchesSecret(d *folder, name string, isDir bool) bool {
	return c.cfg.Secret.Step(d.secret, d.rel, name, isDir) == classify.Matched
}

// isJudgedByContent reports whether the content of a file in d decides whether it is secret.
func (c *classifier) isJudgedByContent(d *folder, name string) bool {
	// Most names are ruled out before the folders above are looked at.
	return c.cfg.SecretByContent.Step(classify.Unmatched, d.rel, name, asFile) == classify.Matched &&
		c.cfg.SecretByContent.Match(path.Join(d.rel, name), asFile)
}

// selectsSecret reports whether an entry of d is secret by its name, or may be so by its content.
func (c *classifier) selectsSecret(d *folder, name string, isDir bool) bool {
	if c.matchesSecret(d, name, isDir) {
		return true
	}
	return !isDir && c.isJudgedByContent(d, name)
}

// hasSecretName reports whether a file in d may be secret by its name and place.
func (c *classifier) hasSecretName(d *folder, name string) bool {
	return c.selectsSecret(d, name, asFile) && !c.isInstalled(d)
}

// looksSecret is a quick test of whether a path may be secret.
func (c *classifier) looksSecret(name string) bool {
	d := c.folders[path.Dir(name)]
	if !c.findsSecrets || d == nil {
		return false
	}
	return c.hidden[name] || c.selectsSecret(d, path.Base(name), asFile)
}

// secretOrigin returns the path, from the top of a root, that makes a file secret, or "" if none
// does. That is the file's own path, that of a link to it, or one that it had when it was hidden.
func (c *classifier) secretOrigin(d *folder, name string, info files.Info) string {
	rel := relative(name, d.root.Path)
	if c.hasSecretName(d, path.Base(name)) {
		return cmp.Or(d.secretOrigin, rel)
	}
	origin, isTarget := c.secretTargets[name]
	if isTarget && !c.isInstalled(d) && !c.cfg.Secret.Excepts(rel, asFile) {
		return origin
	}
	for _, origin := range c.ledger.secretOrigins(name, info) {
		isSelected := c.cfg.Secret.Match(origin, asFile) || c.cfg.Secret.Match(origin, asFolder)
		if isSelected || c.cfg.SecretByContent.Match(origin, asFile) {
			return origin
		}
	}
	return ""
}

// needsCheck is the quick test of whether a file in d can matter at all. An inode of 0 is unknown.
func (c *classifier) needsCheck(d *folder, name string, inode uint64) bool {
	switch {
	case d.role != classify.NoRole, d.secret == classify.Matched, d.guarded[name]:
		return true
	case c.ledger.mayHaveHidden(name, inode), c.secretTargetNames[name]:
		return true
	case c.selectsSecret(d, name, asFile):
		return true
	}
	return c.fileRole(d, name) != classify.NoRole
}

// status tells whether a path within root is secret or protected. For one that does not exist,
// isDir says what it is to be.
func (c *classifier) status(root *Root, name string, isDir bool) Status {
	for p := name; within(p, root.Path) && p != "/"; p = path.Dir(p) {
		if c.hidden[p] {
			return Secret
		}
	}
	d := c.parentAt(name)
	if d == nil {
		return Ordinary
	}
	if info, err := c.files.lstat(name); err == nil {
		isDir = info.IsDir()
	}
	if role, _ := c.roleOf(d, path.Base(name), isDir); role.ProtectsContent() {
		return Protected
	}
	return Ordinary
}

// singleFileStatus is [classifier.status] for a root that is a file.
func (c *classifier) singleFileStatus(root Root) Status {
	base := path.Base(root.Path)
	switch {
	case c.cfg.Secret.Match(base, asFile):
		return Secret
	case !root.Writable:
		return Ordinary
	case c.cfg.Protected.Match(base, asFile), slices.Contains(c.cfg.ProtectedPaths, root.Path):
		return Protected
	}
	return Ordinary
}

// gitShapeOf looks on disk for the entries that could make d a git folder.
func (c *classifier) gitShapeOf(d *folder) classify.Shape {
	return classify.GitShape(func(name string) bool { return c.files.exists(d.path + "/" + name) })
}

// isPlainFolder reports whether a folder is neither protected nor a part of a git folder.
func (c *classifier) isPlainFolder(name string) bool {
	d := c.folders[name]
	return d != nil && d.role == classify.NoRole && d.git == nil && d.gitPath == ""
}

func (c *classifier) isSecret(name string) bool {
	return c.status(c.files.rootOf(name), name, asFile) == Secret
}
