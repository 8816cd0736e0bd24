package held

// Work goes on while a change waits. The functions in this file fit a change to the files as they are now.

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/gitconfig"
)

// Refresh returns a change as it is to be shown and applied now. The settings of a git config are put onto
// the present file. A file of which git has since checked out another version is left out, and its path is
// in outdated. Any other file stays as it was held, so [Apply] refuses it if it has changed.
func Refresh(state *os.Root, c Change) (fresh Change, outdated []string) {
	later := marksSince(state, c.Time)
	fresh.Summary = c.Summary
	for _, f := range c.Files {
		if f.isOutdated(later) {
			outdated = append(outdated, f.Path)
			continue
		}
		if isGitConfig(f.Path) {
			f = ontoPresentConfig(f)
		}
		fresh.Files = append(fresh.Files, f)
	}
	return fresh, outdated
}

// isGitConfig reports whether a path is a config in a git folder, which is a folder with a HEAD.
func isGitConfig(path string) bool {
	if classify.GitRole("", filepath.Base(path)) != classify.GitConfig {
		return false
	}
	head, _ := readPath(filepath.Join(filepath.Dir(path), "HEAD")) // What cannot be read counts as missing.
	return head != nil
}

// ontoPresentConfig returns the change that sets the same keys in the config as it is now. It returns f
// itself if one of those keys has since got other values, or if a version cannot be read as a config.
func ontoPresentConfig(f File) File {
	now, err := readPath(f.Path)
	if err != nil || now == nil || f.Wanted == nil || now.Equal(f.Base) {
		return f
	}
	base, wanted, present := parseConfig(f.Base), parseConfig(f.Wanted), parseConfig(now)
	if base == nil || wanted == nil || present == nil {
		return f
	}
	changedSince, notAsWanted := changedKeys(base, present), changedKeys(wanted, present)
	settings, shared := gitconfig.Diff(base, wanted).Filter(func(e gitconfig.Entry) bool {
		return !changedSince[e.Key()]
	})
	if slices.ContainsFunc(shared, func(key string) bool { return notAsWanted[key] }) {
		return f
	}
	text, err := present.Apply(settings)
	if err != nil {
		return f
	}
	mode := now.Mode
	if f.Base != nil && f.Base.Mode != f.Wanted.Mode {
		mode = f.Wanted.Mode
	}
	f.Base, f.Wanted = now, &Version{Mode: mode, Data: text}
	return f
}

// parseConfig returns nil for a version that is not a git config. No file reads as an empty config.
func parseConfig(v *Version) *gitconfig.Config {
	if v == nil {
		return &gitconfig.Config{}
	}
	config, err := gitconfig.Parse(v.Data)
	if err != nil || v.IsLink() {
		return nil
	}
	return config
}

func changedKeys(before, after *gitconfig.Config) map[string]bool {
	change := gitconfig.Diff(before, after)
	keys := map[string]bool{}
	for _, e := range slices.Concat(change.Removed, change.Added) {
		keys[e.Key()] = true
	}
	return keys
}
