package hostenv

// The functions in this file read git's config files. They do not run git, which could execute what a
// command has put in a repository.

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/termjail/termjail/internal/base/gitconfig"
	"github.com/termjail/termjail/internal/base/gitfs"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/quote"
)

// maxGitConfigFiles bounds how many config files are read, and so ends a cycle of includes.
const maxGitConfigFiles = 64

// A gitSetting is an entry of a git config, or a conditional include with the settings that it brings.
type gitSetting struct {
	gitconfig.Entry
	// condition is that of an includeIf, with the path in it made absolute. If it is set, Entry is not.
	condition string
	included  []gitSetting
}

// A gitConfigReader reads config files, and those that they include.
type gitConfigReader struct {
	*account
	// files lists those that it has tried to read.
	files []string
	// stamps, if not nil, gets the [fileStamp] that each of those had before it was read.
	stamps map[string]string
	// skipsExposed leaves out the whole of a file that a command may have written.
	skipsExposed bool
}

// readGlobal returns the user's global git settings.
func (r *gitConfigReader) readGlobal() []gitSetting {
	if file := r.env["GIT_CONFIG_GLOBAL"]; filepath.IsAbs(file) {
		return r.read(file)
	}
	return slices.Concat(r.read(r.inConfigHome("git/config")), r.read(r.inHome(".gitconfig")))
}

// read returns the settings of a file, with those of its plain includes in their places.
func (r *gitConfigReader) read(file string) (settings []gitSetting) {
	if len(r.files) >= maxGitConfigFiles || r.touchesHidden(file) {
		return nil
	}
	r.files = append(r.files, file)
	if r.stamps != nil {
		r.stamps[file] = fileStamp(file)
	}
	if r.isExposed(file) {
		return r.readExposed(file)
	}
	for _, entry := range gitEntriesIn(file) {
		if !gitfs.NamesConfig(entry) {
			settings = append(settings, gitSetting{Entry: entry})
			continue
		}
		included := r.read(paths.From(filepath.Dir(file), r.expandHome(entry.Value)))
		if condition, isConditional := strings.CutPrefix(entry.Section, "includeif."); isConditional {
			included = []gitSetting{{condition: r.absoluteCondition(condition, file), included: included}}
		}
		settings = append(settings, included...)
	}
	return settings
}

// readExposed reads a file that a command may have written, as in a workspace of dotfiles. It leaves
// out whatever could name another file, since that file would then be shown to commands.
func (r *gitConfigReader) readExposed(file string) (settings []gitSetting) {
	if r.skipsExposed || !paths.WithinAny(paths.Real(file), r.writable) {
		return nil
	}
	for _, entry := range gitEntriesIn(file) {
		if gitfs.Harmless(entry) || strings.HasPrefix(entry.Section, "filter.") || isSigningSwitch(entry) {
			settings = append(settings, gitSetting{Entry: entry})
		}
	}
	return settings
}

// gitEntriesIn returns no entries for a file that is missing or that git would refuse.
func gitEntriesIn(file string) []gitconfig.Entry {
	content, _ := readSmall(file)
	config, err := gitconfig.Parse([]byte(content))
	if err != nil {
		return nil
	}
	return config.Entries
}

// expandHome replaces the ~ at the start of a path by the user's home folder.
func (a *account) expandHome(path string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		return a.inHome(rest)
	}
	return path
}

// absoluteCondition returns a condition of an includeIf in file that means the same in any other file,
// and with any HOME. See "Conditional includes" in git-config(1).
func (a *account) absoluteCondition(condition, file string) string {
	kind, glob, _ := strings.Cut(condition, ":")
	start, rest, _ := strings.Cut(glob, "/")
	folder := map[string]string{"~": paths.Real(a.home), ".": filepath.Dir(paths.Real(file))}[start]
	if !strings.HasPrefix(kind, "gitdir") || folder == "" {
		return condition
	}
	return kind + ":" + quote.Glob(filepath.ToSlash(folder)) + "/" + rest
}

// matchesGitDir evaluates a condition on the git folder. Any other condition counts as false.
func matchesGitDir(condition, gitDir string) bool {
	kind, glob, _ := strings.Cut(condition, ":")
	if kind != "gitdir" && kind != "gitdir/i" {
		return false
	}
	if !filepath.IsAbs(glob) {
		glob = filepath.VolumeName(gitDir) + "/**/" + glob
	}
	if strings.HasSuffix(glob, "/") {
		glob += "**"
	}
	gitDir = filepath.ToSlash(gitDir)
	if kind == "gitdir/i" {
		glob, gitDir = strings.ToLower(glob), strings.ToLower(gitDir)
	}
	matches, _ := doublestar.Match(glob, gitDir)
	return matches
}

// gitEntriesWhere returns the entries of settings, with those of each include whose condition holds.
func gitEntriesWhere(settings []gitSetting, holds func(condition string) bool) (entries []gitconfig.Entry) {
	for _, s := range settings {
		switch {
		case s.condition == "":
			entries = append(entries, s.Entry)
		case holds(s.condition):
			entries = append(entries, gitEntriesWhere(s.included, holds)...)
		}
	}
	return entries
}

// gitEntriesFor returns the entries of settings that hold in a repository.
func gitEntriesFor(settings []gitSetting, gitDir string) []gitconfig.Entry {
	return gitEntriesWhere(settings, func(condition string) bool { return matchesGitDir(condition, gitDir) })
}

// gitValues has the last value of each key, as [gitconfig.Entry.Key] spells it.
type gitValues map[string]string

// gitValuesFor returns the values that settings have in a repository.
func gitValuesFor(settings []gitSetting, gitDir string) gitValues {
	values := gitValues{}
	values.override(gitEntriesFor(settings, gitDir))
	return values
}

func (v gitValues) override(entries []gitconfig.Entry) {
	for _, entry := range entries {
		v[entry.Key()] = entry.Value
		if entry.Bare {
			v[entry.Key()] = "true"
		}
	}
}

func (v gitValues) isTrue(key string) bool {
	return !slices.Contains([]string{"", "false", "no", "off", "0"}, strings.ToLower(v[key]))
}
