package pattern

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

// special lists the characters that do not stand for themselves.
const special = `*?[]{}\`

// A glob is one parsed pattern, folded to lower case.
type glob struct {
	text           string
	prefix, suffix string // what every matching name starts and ends with
	anchored       bool   // text matches a path rather than a name
	foldersOnly    bool
}

func parse(source string) (*glob, error) {
	text, foldersOnly := strings.CutSuffix(fold(source), "/")
	g := &glob{foldersOnly: foldersOnly, anchored: strings.Contains(text, "/")}
	g.text = strings.TrimPrefix(text, "./")
	parts := strings.Split(g.text, "/")
	switch {
	case source == "":
		return nil, fmt.Errorf("the glob %q is empty", source)
	case source[0] == '/' || strings.HasPrefix(source, "~/"):
		return nil, fmt.Errorf("the glob %q is absolute: write it from the top of the folder, like ./name or sub/name", source)
	case slices.ContainsFunc(parts, func(p string) bool { return p == "" || p == "." || p == ".." }):
		return nil, fmt.Errorf("the glob %q can match nothing: write it without \".\", \"..\" or doubled slashes", source)
	case !doublestar.ValidatePattern(g.text):
		return nil, fmt.Errorf("the glob %q is malformed: close each [ and {, or put \\ before it", source)
	}
	last := parts[len(parts)-1]
	g.suffix = last[strings.LastIndexAny(last, special)+1:]
	// Within brackets or braces, a slash need not start the last name.
	if !g.anchored || !strings.ContainsAny(g.text, `[{\`) {
		g.prefix = last[:strings.IndexAny(last+"*", special)]
	}
	return g, nil
}

func (g *glob) matches(dir, name string, isDir bool) bool {
	if g.foldersOnly && !isDir || len(name) < max(len(g.prefix), len(g.suffix)) ||
		!startsWith(name, g.prefix) || !startsWith(name[len(name)-len(g.suffix):], g.suffix) {
		return false
	}
	if g.anchored && dir != "" {
		return doublestar.MatchUnvalidated(g.text, fold(dir+"/"+name))
	}
	return doublestar.MatchUnvalidated(g.text, fold(name))
}

// An index files globs under the first or last byte of the names they match,
// so that most names are compared with none.
type index struct {
	byFirst, byLast [256][]*glob
	rest            []*glob
}

func (x *index) add(g *glob) {
	list := &x.rest
	if g.prefix != "" {
		list = &x.byFirst[g.prefix[0]]
	} else if g.suffix != "" {
		list = &x.byLast[g.suffix[len(g.suffix)-1]]
	}
	*list = append(*list, g)
}

// has reports whether a glob matches. Beyond ASCII, name is already folded.
func (x *index) has(dir, name string, isDir bool) bool {
	return anyMatches(x.byFirst[lower(name[0])], dir, name, isDir) ||
		anyMatches(x.byLast[lower(name[len(name)-1])], dir, name, isDir) ||
		anyMatches(x.rest, dir, name, isDir)
}

func anyMatches(globs []*glob, dir, name string, isDir bool) bool {
	for _, g := range globs {
		if g.matches(dir, name, isDir) {
			return true
		}
	}
	return false
}

// fold maps every spelling of a text to one. Going through upper case also
// catches letters such as the long s, which some file systems take for an s.
func fold(s string) string {
	if !isASCII(s) {
		s = strings.ToUpper(s)
	}
	return strings.ToLower(s)
}

func startsWith(s, folded string) bool {
	for i := range len(folded) {
		if lower(s[i]) != folded[i] {
			return false
		}
	}
	return true
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
