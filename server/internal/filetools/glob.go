package filetools

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/termjail/termjail/internal/session"
	"github.com/termjail/termjail/internal/workspace"
	"github.com/termjail/termjail/server/internal/schema"
	"github.com/termjail/termjail/server/internal/tool"
)

const (
	maxGlobBytes = 1000
	// maxGlobBraces bounds the time of a match, since each {a,b} multiplies the alternatives to try.
	maxGlobBraces = 8
	// maxGlobPaths is more than fit in a result, where each takes a character and a line end.
	maxGlobPaths = tool.ContentChars / 2
)

// foldsCase is set on the systems whose file systems mostly ignore letter case.
const foldsCase = runtime.GOOS != "linux"

func (s *Set) globTool() tool.Tool {
	return tool.Tool{
		Name:  "glob",
		Group: tool.FilesGroup,
		Title: "Find files",
		Description: "Find files by a pattern such as **/*.go or src/*.{js,ts}; with / at its end, folders. " +
			"Honours .gitignore.",
		Hints: tool.Hints{ReadOnly: true},
		Bind: func() (schema.Params, tool.Handler) {
			var args GlobArgs
			params := schema.Params{
				schema.Text(&args.Pattern, "pattern", "").Require(),
				startParam(&args.Dir),
				includeIgnoredParam(&args.IncludeIgnored),
			}
			return params, s.TextHandler(func(f Request) (string, error) { return f.Glob(args) })
		},
	}
}

// GlobArgs are the arguments of glob.
type GlobArgs struct {
	Pattern, Dir   string
	IncludeIgnored bool
	// Plain gives the result that the smart-terminal profile needs: folders as well as files, sorted,
	// and with no remark on what was left out.
	Plain bool
	// MaxPaths, if not zero, bounds the paths in the result.
	MaxPaths int
}

// Glob does the work of glob, and returns the result's text.
func (f Request) Glob(args GlobArgs) (string, error) {
	if args.Pattern == "" {
		return "", errors.New(`"pattern" is empty; **/* matches every file`)
	}
	pattern, wantsFolders := strings.CutSuffix(filepath.ToSlash(args.Pattern), "/")
	// The part of a pattern before its first wildcard is a path like any other.
	base, rest := doublestar.SplitPattern(pattern)
	g, err := parseGlob(rest, "pattern")
	if err != nil {
		return "", err
	}
	var names []string
	var total int
	walked, err := workspace.Walk[struct{}]{
		Descend:        g.reachesInto,
		IncludeIgnored: args.IncludeIgnored,
		Pick: func(name string, isDir bool) bool {
			isWantedKind := !wantsFolders
			if isDir {
				isWantedKind = wantsFolders || args.Plain
			}
			return isWantedKind && g.matches(name)
		},
		Emit: func(e workspace.Entry, _ struct{}, _ error) bool {
			total++
			if len(names) < cmp.Or(args.MaxPaths, maxGlobPaths) {
				names = append(names, e.Name)
			}
			return true
		},
	}.Run(f.Ctx, f.Files, session.AbsolutePath(f.Absolute(args.Dir), filepath.FromSlash(base)))
	if err != nil {
		return "", err
	}
	if walked.IsFile {
		// The pattern looks for names inside something that is no folder.
		names = nil
		total = 0
	}

	ifNone := "No path matches."
	if args.Plain {
		slices.Sort(names)
		walked.Omitted = workspace.Omitted{}
	} else if g.depth == 1 {
		ifNone += " Only **/ reaches into subfolders, and only a pattern that ends in / finds folders."
	}
	var page tool.Page
	prefix := filepath.ToSlash(f.relative(walked.Dir))
	for _, name := range names {
		page.Add(tool.ShowName(path.Join(prefix, name)))
	}
	var more string
	if total > page.Lines {
		more = fmt.Sprintf("%d more are not shown; narrow the pattern or the path.", total-page.Lines)
	}
	return page.Finish(ifNone, more, leftOut(walked.Omitted)), nil
}

// A glob matches relative paths with slashes. Its suffix and depth are shortcuts, which rule out most
// names and folders without running the pattern.
type glob struct {
	pattern string
	// suffix is what every match ends with.
	suffix string
	// depth is the most names that a match has, or 0 if there is no limit.
	depth int
}

// parseGlob checks a pattern. argument is the name of the tool's argument, for the error.
func parseGlob(pattern, argument string) (glob, error) {
	pattern = filepath.ToSlash(pattern)
	if foldsCase {
		pattern = strings.ToLower(pattern)
	}
	isTooCostly := len(pattern) > maxGlobBytes || strings.Count(pattern, "{") > maxGlobBraces
	if isTooCostly || !doublestar.ValidatePattern(pattern) {
		return glob{}, fmt.Errorf("%q is malformed or too long; "+
			"close each [ and {, and write a [ that stands for itself as [[]", argument)
	}
	g := glob{pattern: pattern, suffix: pattern[strings.LastIndexAny(pattern, `*?[]{}\/`)+1:]}
	if !strings.Contains(pattern, "**") {
		g.depth = depthOf(pattern)
	}
	return g, nil
}

func (g glob) matches(name string) bool {
	if foldsCase {
		name = strings.ToLower(name)
	}
	return strings.HasSuffix(name, g.suffix) && doublestar.MatchUnvalidated(g.pattern, name)
}

// reachesInto reports whether a folder is shallow enough to hold a match.
func (g glob) reachesInto(dir string) bool { return g.depth == 0 || depthOf(dir) < g.depth }
