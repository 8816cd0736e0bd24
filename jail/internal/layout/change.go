package layout

import (
	"cmp"
	"slices"

	"github.com/termjail/termjail/internal/base/paths"
)

// HasGrantBeneath reports whether a grant or a denial lies beneath a real path.
func (l *Layout) HasGrantBeneath(path string) bool {
	return slices.ContainsFunc(l.Grants, func(g Grant) bool { return g.Path != path && paths.Within(g.Path, path) })
}

// Set adds a grant, in place of any other for its path.
func (l *Layout) Set(grant Grant) {
	l.Grants = slices.DeleteFunc(l.Grants, func(g Grant) bool { return g.Path == grant.Path })
	l.Grants = append(l.Grants, grant)
	slices.SortFunc(l.Grants, func(a, b Grant) int { return cmp.Compare(a.Path, b.Path) })
}
