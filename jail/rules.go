package jail

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail/internal/guard"
	"github.com/termjail/termjail/jail/internal/layout"
)

// Rules tell a program that handles the user's files itself what a jail with the
// same policy would allow. They need no jail and enforce nothing.
//
// They concern Workspace, Read and Write alone, and take paths without links.
//
// Deprecated: Rules are for termjail's own use. They keep working.
type Rules struct {
	layout *layout.Layout
	config guard.Config
	// granted lists the paths that the user granted.
	granted []string
	// denied lists the paths within those that are out of reach.
	denied []string

	mu       sync.Mutex
	observer *guard.Observer
	// observedIDs identifies the folders that the observer watches.
	observedIDs []files.ID
	closed      bool
}

// kernelFolders are never granted, since they would show this process's own memory, variables
// and descriptors.
var kernelFolders = []string{"/proc", "/sys", "/dev"}

func inKernelFolder(path string) bool {
	return paths.WithinAny(path, kernelFolders) && !paths.Within(path, "/dev/shm")
}

// NewRules returns the rules of a policy. It does not scan the granted folders; [Rules.Now] does.
//
// Deprecated: NewRules is for termjail's own use. It keeps working.
func NewRules(p Policy) (*Rules, error) {
	if err := p.makeHome(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(p.guardDir(), 0o700); err != nil {
		return nil, err
	}
	l, err := layout.Resolve(p.layoutPaths())
	if err != nil {
		return nil, err
	}
	r := &Rules{
		layout:  l,
		granted: paths.RealAll(slices.Concat(p.Workspace, p.Write, p.Read)),
		denied:  slices.Clone(kernelFolders),
	}
	for _, g := range l.Grants {
		if g.Access == layout.Denied && paths.WithinAny(g.Path, r.granted) {
			r.denied = append(r.denied, g.Path)
		}
	}
	r.config, err = l.GuardConfig(p.guardSettings())
	r.config.Skip = append(r.config.Skip, kernelFolders...)
	return r, err
}

// Now returns the rules for the files as they are. The first call scans the
// granted folders, and later ones look only at what has changed.
func (r *Rules) Now() (*Ruling, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, ErrClosed
	}
	if err := r.observe(); err != nil {
		return nil, fmt.Errorf("looking for secret and protected files: %w", err)
	}
	secrets, err := r.observer.Refresh()
	if err != nil {
		return nil, fmt.Errorf("looking for secret and protected files: %w", err)
	}
	return &Ruling{rules: r, observer: r.observer, secrets: secrets}, nil
}

// observe starts an observer if there is none, or if a granted folder has been replaced.
func (r *Rules) observe() error {
	ids := r.layout.GuardedIDs()
	if r.observer != nil && slices.Equal(ids, r.observedIDs) {
		return nil
	}
	config := r.config
	config.Roots = slices.DeleteFunc(slices.Clone(config.Roots), func(root guard.Root) bool {
		_, err := os.Lstat(root.Path)
		return err != nil || inKernelFolder(root.Path)
	})
	observer, err := guard.Observe(config)
	if err != nil {
		return err
	}
	if r.observer != nil {
		r.observer.Close()
	}
	r.observer = observer
	r.observedIDs = ids
	return nil
}

// Close stops watching the files.
func (r *Rules) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	if r.observer != nil {
		r.observer.Close()
	}
}

// A Ruling is the [Rules] at one moment. Its methods may be called from several
// goroutines at once.
//
// Deprecated: Ruling is for termjail's own use. It keeps working.
type Ruling struct {
	rules    *Rules
	observer *guard.Observer
	secrets  guard.Secrets
}

// Grant returns the granted path that contains path, and what that allows:
// [AccessWrite], [AccessRead], [AccessDenied] or [AccessNone].
func (r *Ruling) Grant(path string) (root string, access Access) {
	if inKernelFolder(path) {
		return "", AccessNone
	}
	if g := r.rules.layout.Find(path); g.Access != layout.System {
		return g.Path, grantAccess[g.Access]
	}
	// A system folder counts only where the user has granted it too.
	for _, granted := range r.rules.granted {
		if paths.Within(path, granted) {
			return granted, AccessRead
		}
	}
	return "", AccessNone
}

// Access is [Ruling.Grant], narrowed to [AccessSecret] or [AccessProtected]
// where a jail would do so. For a path that does not exist, isDir says what it is to be.
func (r *Ruling) Access(path string, isDir bool) Access {
	_, access := r.Grant(path)
	if access != AccessRead && access != AccessWrite {
		return access
	}
	if narrowed := access.narrowedBy(r.observer.Status(path, isDir)); narrowed != AccessPinned {
		return narrowed
	}
	return access
}

// Looks returns [AccessSecret] or [AccessProtected] for a path that the patterns select, even if
// it is committed to git or lies in a dependency folder. Otherwise it returns [AccessNone]. A file that
// the assistant has made does not look secret, and neither does one whose content shows that it is not.
func (r *Ruling) Looks(path string, isDir bool) Access {
	root, _ := r.Grant(path)
	if root == "" {
		return AccessNone
	}
	rel := relativeSlashed(path, root)
	if rel == "" && !isDir {
		rel = filepath.Base(path) // the grant is of this one file
	}
	switch {
	case r.rules.config.Secret.Match(rel, isDir) && !r.secrets.Open[path]:
		return AccessSecret
	case r.rules.config.Protected.Match(rel, isDir):
		return AccessProtected
	default:
		return AccessNone
	}
}

// relativeSlashed returns a path within root as the patterns see it: relative, and with slashes.
func relativeSlashed(path, root string) string {
	return strings.Trim(filepath.ToSlash(path[min(len(root), len(path)):]), "/")
}

// Hider returns a quick test of whether an entry of dir is denied, is secret, or has a name that
// the secret patterns select. dir itself must be none of these.
func (r *Ruling) Hider(dir string) func(name string, isDir bool) bool {
	var hiddenNames []string
	addIfEntry := func(path string) {
		if len(path) > len(dir) && paths.Within(path, dir) && paths.Equal(filepath.Dir(path), dir) {
			hiddenNames = append(hiddenNames, filepath.Base(path))
		}
	}
	for path := range r.secrets.Paths {
		addIfEntry(path)
	}
	for _, path := range r.rules.denied {
		addIfEntry(path)
	}
	const dirIsFolder = true
	root, _ := r.Grant(dir)
	rel := relativeSlashed(dir, root)
	secret := r.rules.config.Secret
	dirState := secret.StateOf(rel, dirIsFolder)
	return func(name string, isDir bool) bool {
		if slices.Contains(hiddenNames, name) {
			return true
		}
		return secret.Step(dirState, rel, name, isDir) == classify.Matched && !r.secrets.Open[filepath.Join(dir, name)]
	}
}

// HidesInode reports whether an open file is a secret one under any name.
func (r *Ruling) HidesInode(device, inode uint64) bool {
	return slices.ContainsFunc(r.secrets.Inodes[inode], func(id files.ID) bool { return id.Device == device })
}

// WouldProtectOthers reports whether making path, beside the entries named in also, would turn
// ordinary files into protected ones: by giving a folder the shape of a
// repository, or as a link on the way to a protected file.
func (r *Ruling) WouldProtectOthers(path string, isLink bool, also ...string) bool {
	return r.observer.WouldProtectOthers(path, isLink, also...)
}

// Arms is the former name of [Ruling.WouldProtectOthers].
func (r *Ruling) Arms(path string, isLink bool, also ...string) bool {
	return r.WouldProtectOthers(path, isLink, also...)
}

// Exempts reports whether an entry of this name makes its folder a dependency folder, in which
// files are ordinary even if the patterns select them.
func (r *Ruling) Exempts(name string) bool { return classify.IsDependencyMarker(name) }

// Installs reports whether a folder with this name and these entries is a dependency
// folder, unless git tracks it.
func (r *Ruling) Installs(name string, entries []string) bool {
	return classify.IsDependencyFolder(name, entries)
}
