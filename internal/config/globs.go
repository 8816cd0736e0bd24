package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/quote"
)

// wildcards are the characters that make a path a glob.
const wildcards = "*?[{"

// addPatterns turns the globs and paths of --hide, --reveal, --use-secret, --protect and --unprotect
// into the jail's patterns.
func (l *loader) addPatterns() error {
	p := &l.policy
	hide, err := l.withOtherReadings(l.hide)
	if err != nil {
		return err
	}
	protect, err := l.withOtherReadings(l.protect)
	if err != nil {
		return err
	}
	for _, kind := range []struct {
		values []value
		globs  *[]string
		// outside, if set, takes a path that lies in no granted folder, where globs do not reach.
		outside *[]string
	}{
		{values: hide, globs: &p.Secret.Match, outside: &p.Deny},
		{values: l.trimmed(l.reveal), globs: &p.Secret.Except},
		{values: l.trimmed(l.useSecret), globs: &l.UseSecret},
		{values: protect, globs: &p.Protected.Match, outside: &p.ProtectedPaths},
		{values: l.trimmed(l.unprotect), globs: &p.Protected.Except},
	} {
		for _, v := range kind.values {
			globs, err := l.globsFor(v)
			if err == nil && len(globs) == 0 {
				err = l.addOutsidePath(v, kind.outside)
			}
			if err != nil {
				return v.wrap(err)
			}
			*kind.globs = append(*kind.globs, globs...)
		}
	}
	return nil
}

// addOutsidePath adds to list a path that lies in no granted folder. If list is nil, the setting cannot
// apply to such a path, and the user is told so.
func (l *loader) addOutsidePath(v value, list *[]string) error {
	path := l.absolute(v)
	switch {
	case !paths.Taken(path) && paths.Taken(filepath.Join(l.Workspace[0], v.text)):
		// The user may be thinking of .gitignore, in which a leading slash means the top of the project.
		return fmt.Errorf("there is no such absolute path; for the one in the workspace, write %s", quoted("."+v.text))
	case list == nil:
		l.Notices = append(l.Notices, fmt.Sprintf(
			"%s %s has no effect, as it lies in neither the workspace nor a folder of --allow-read or --allow-write.",
			v.origin, quoted(v.text)))
	case !isLiteral(path):
		return errors.New("a glob reaches only into the workspace and the allowed folders; " +
			"name each file or folder in full")
	default:
		*list = append(*list, paths.Real(path))
	}
	return nil
}

// globsFor returns the jail's globs for a value. A relative one is such a glob already. An absolute one
// gives a glob for each granted folder that contains it, and so perhaps none.
func (l *loader) globsFor(v value) ([]string, error) {
	if !filepath.IsAbs(v.text) && !startsAtHome(v.text) {
		glob := filepath.ToSlash(v.text)
		return append([]string{glob}, l.fromOuterFolders(glob)...), checkGlob(glob)
	}
	spelled := l.absolute(v)
	literal := isLiteral(spelled)
	// If the path is itself a link, both the link and its target are meant.
	meant := []string{filepath.Join(paths.Real(filepath.Dir(spelled)), filepath.Base(spelled))}
	meant = appendNew(meant, paths.Real(spelled))

	var globs []string
	for _, dir := range slices.Concat(l.Workspace, l.AllowWrite, l.AllowRead) {
		for _, path := range meant {
			if !paths.Within(path, dir) {
				continue
			}
			rest, _ := filepath.Rel(dir, path)
			if rest == "." {
				return globsForGrant(v, dir)
			}
			glob := "./" + filepath.ToSlash(rest)
			if literal {
				glob = quote.Glob(glob)
			}
			if err := checkGlob(glob); err != nil {
				return nil, err
			}
			globs = appendNew(globs, glob)
		}
	}
	return globs, nil
}

// fromOuterFolders returns the globs that keep the meaning of a relative glob in a granted folder that
// lies in another one. The jail merges the two, and matches from the top of the outer one.
func (l *loader) fromOuterFolders(glob string) (globs []string) {
	if !strings.Contains(strings.TrimSuffix(glob, "/"), "/") || strings.HasPrefix(glob, "**/") {
		return nil
	}
	granted := slices.Concat(l.Workspace, l.AllowWrite, l.AllowRead)
	for _, inner := range granted {
		for _, outer := range granted {
			if rest, err := filepath.Rel(outer, inner); err == nil && rest != "." && paths.Within(inner, outer) {
				globs = appendNew(globs, "./"+quote.Glob(filepath.ToSlash(rest))+"/"+strings.TrimPrefix(glob, "./"))
			}
		}
	}
	return globs
}

// globsForGrant returns the globs for a value that names a granted path itself, which must be a file.
func globsForGrant(v value, path string) ([]string, error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return []string{"./" + quote.Glob(filepath.Base(path))}, nil
	}
	return nil, fmt.Errorf("that is a whole granted folder; name something in it, like %s",
		quoted(filepath.Join(v.text, "name")))
}

// isLiteral reports whether path names one file and is not a glob. A path that exists is literal even if
// it has wildcards, as app/[id] may.
func isLiteral(path string) bool { return !strings.ContainsAny(path, wildcards) || paths.Taken(path) }

// checkGlob refuses a glob that would silently fail to match what the user meant.
func checkGlob(glob string) error {
	if strings.HasPrefix(glob, "!") {
		return errors.New(`"!" does not make an exception here; ` +
			`use --reveal or --unprotect, or \! for a name that starts so`)
	}
	names := strings.Split(strings.TrimSuffix(strings.TrimPrefix(glob, "./"), "/"), "/")
	if slices.ContainsFunc(names, func(name string) bool { return name == "" || name == "." || name == ".." }) {
		return errors.New("that can match nothing; " +
			"write it from the top of the workspace, like ./name or sub/*.txt, or as an absolute path")
	}
	if !doublestar.ValidatePattern(glob) {
		return errors.New(`the glob is malformed; close each [ and {, or put \ before it`)
	}
	return nil
}
