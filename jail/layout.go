package jail

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A grant gives one access to a real path and, as far as no other grant lies
// deeper, to all beneath it.
type grant struct {
	Path   string
	Access Access
}

func (g grant) writable() bool { return g.Access == AccessWrite || g.Access == AccessPrivate }

// A link is a symbolic link on the way to a granted path. The jail keeps it,
// so that either spelling of the path works.
type link struct{ Path, Target string }

// A layout is a policy's paths with every link resolved, every overlap
// settled, and parents before their children.
type layout struct {
	Grants []grant
	Links  []link
}

// A wish is a path as the policy gives it.
type wish struct {
	grant
	optional  bool
	workspace bool
	links     []link
}

// newLayout resolves the paths of p against the file system. private lists the
// jail's own writable folders.
func newLayout(p *Policy, private ...string) (*layout, error) {
	if len(p.Workspace) == 0 {
		return nil, errors.New("the policy names no workspace")
	}
	workspace := AccessWrite
	if p.ReadOnly {
		workspace = AccessRead
	}
	// Of several wishes for one path, the first here wins.
	var wishes []wish
	for _, list := range []struct {
		paths []string
		wish  wish
	}{
		{p.Workspace, wish{grant: grant{Access: workspace}, workspace: true}},
		{private, wish{grant: grant{Access: AccessPrivate}}},
		{append([]string{p.StateDir}, p.Deny...), wish{grant: grant{Access: AccessDenied}, optional: true}},
		{p.Write, wish{grant: grant{Access: AccessWrite}}},
		{p.System, wish{grant: grant{Access: AccessSystem}, optional: true}},
		{p.Read, wish{grant: grant{Access: AccessRead}}},
	} {
		for _, path := range list.paths {
			if !filepath.IsAbs(path) {
				return nil, fmt.Errorf("the policy's path %q is not absolute", path)
			}
			w := list.wish
			var err error
			w.Path, w.links, err = resolve(path)
			switch {
			case err == nil || w.Access == AccessDenied:
				wishes = append(wishes, w)
			case !w.optional:
				return nil, fmt.Errorf("%q cannot be granted: %w", path, err)
			}
		}
	}
	return settle(wishes)
}

// settle decides what each wish adds to those above it.
func settle(wishes []wish) (*layout, error) {
	slices.SortStableFunc(wishes, func(a, b wish) int { return cmp.Compare(a.Path, b.Path) })
	l := &layout{}
	for i, w := range wishes {
		if planted, found := plantable(w, wishes); found {
			if w.optional {
				continue
			}
			return nil, fmt.Errorf("%q is a link in a writable folder, so a command could point it anywhere; name the real path, %q, instead", planted.Path, w.Path)
		}
		if w.Access != AccessDenied {
			l.Links = append(l.Links, w.links...)
		}
		if above := l.find(w.Path); above.Path != w.Path && adds(w, above.Access, wishes[:i]) {
			l.Grants = append(l.Grants, w.grant)
		}
	}
	slices.SortFunc(l.Links, func(a, b link) int { return cmp.Compare(a.Path, b.Path) })
	l.Links = slices.Compact(l.Links)
	return l, nil
}

// adds reports whether w changes anything inside a grant of the given access.
func adds(w wish, above Access, earlier []wish) bool {
	outOfReach := above == AccessNone || above == AccessDenied
	switch {
	case w.Access == AccessDenied:
		return above != AccessDenied
	case outOfReach:
		return true
	case w.Access == AccessSystem:
		// This spares a system folder the search for secret files, which no
		// part of a workspace may be spared.
		return above == AccessRead && !slices.ContainsFunc(earlier, func(e wish) bool { return e.workspace && within(w.Path, e.Path) })
	case w.Access == AccessRead && !w.workspace:
		return false
	default:
		return w.Access != above
	}
}

// plantable finds a link on the way to w that lies in a writable folder and
// leads out of it. A command may have made that link, to widen the next jail.
func plantable(w wish, wishes []wish) (link, bool) {
	if w.Access == AccessDenied {
		return link{}, false
	}
	for _, step := range w.links {
		for _, holder := range wishes {
			if holder.writable() && within(step.Path, holder.Path) && !within(w.Path, holder.Path) {
				return step, true
			}
		}
	}
	return link{}, false
}

// find returns the innermost grant that covers a real path.
func (l *layout) find(path string) grant {
	for _, g := range slices.Backward(l.Grants) {
		if within(path, g.Path) {
			return g
		}
	}
	return grant{}
}

// around returns the innermost grant that covers g, other than g.
func (l *layout) around(g grant) grant {
	if parent := filepath.Dir(g.Path); parent != g.Path {
		return l.find(parent)
	}
	return grant{}
}

// writableAround finds a writable grant that covers g, however far above.
func (l *layout) writableAround(g grant) (grant, bool) {
	for g = l.around(g); g.Path != "" && !g.writable(); {
		g = l.around(g)
	}
	return g, g.Path != ""
}

// reachableDenials returns the denied paths that lie inside something granted.
// The others are out of reach as it is.
func (l *layout) reachableDenials() []grant {
	var denials []grant
	for _, g := range l.Grants {
		if g.Access == AccessDenied && l.around(g).Access != AccessNone {
			denials = append(denials, g)
		}
	}
	return denials
}

// within reports whether path is dir or lies beneath it. Both are clean.
func within(path, dir string) bool {
	rest, found := strings.CutPrefix(path, dir)
	return found && (rest == "" || os.IsPathSeparator(rest[0]) || os.IsPathSeparator(dir[len(dir)-1]))
}

// maxLinks is where Linux gives up on a chain of links.
const maxLinks = 40

// resolve follows the links in an absolute path, and returns them with the
// real path. With an error, it returns the path as far as it could be
// resolved, joined to the rest.
func resolve(path string) (string, []link, error) {
	var links []link
	done, todo := splitRoot(path)
	for len(todo) > 0 {
		next := filepath.Join(done, todo[0])
		todo = todo[1:]
		info, err := os.Lstat(next)
		if err == nil && info.Mode()&fs.ModeSymlink == 0 {
			done = next
			continue
		}
		var target string
		if err == nil {
			target, err = os.Readlink(next)
		}
		if err == nil && len(links) == maxLinks {
			err = errors.New("too many links")
		}
		if err != nil {
			return filepath.Join(next, filepath.Join(todo...)), links, err
		}
		links = append(links, link{next, target})
		root, names := splitRoot(target)
		if filepath.IsAbs(target) {
			done = root
		}
		todo = append(names, todo...)
	}
	return done, links, nil
}

func splitRoot(path string) (root string, names []string) {
	volume := filepath.VolumeName(path)
	return volume + string(filepath.Separator), strings.Split(filepath.ToSlash(path[len(volume):]), "/")
}
