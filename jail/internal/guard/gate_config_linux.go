package guard

// The functions in this file split a change to a git config into what is published and what is held.

import (
	"errors"
	"path"

	"github.com/termjail/termjail/internal/base/gitconfig"
	"github.com/termjail/termjail/internal/base/gitfs"
)

// publishConfig makes the harmless changes of a draft in the real config, which may have changed too.
func (g *Gate) publishConfig(cmd *gatedCommand, name string, d *draft, actual version) error {
	allowed, refused, err := g.splitConfigChange(name, d.base, d.wanted)
	if err != nil || !actual.isText() {
		return nil // The draft is held whole.
	}
	published := d.wanted
	if len(refused) > 0 || actual != d.base {
		if published.data, err = applyConfigChange(actual, allowed); err != nil {
			return nil
		}
	}
	// Git flips the owner's execute bit to find out whether the file system has one.
	const ownerExecute = 0o100
	if actual != noFile && !g.isOwn(name) {
		published.mode = actual.mode&^ownerExecute | d.wanted.mode&ownerExecute
	}
	if len(refused) == 0 {
		d.wanted = published
	} else if actual != d.base {
		d.wanted = withConfigChange(actual, d.base, d.wanted)
	}
	d.base = actual
	if published == actual {
		return nil
	}
	return g.write(cmd, name, d, published)
}

var errNotConfig = errors.New("not a git config")

// diffConfigs returns what turns one config into another.
func diffConfigs(before, after version) (gitconfig.Change, error) {
	old, oldErr := gitconfig.Parse([]byte(before.data))
	now, nowErr := gitconfig.Parse([]byte(after.data))
	if oldErr != nil || nowErr != nil || !before.isText() || !after.isText() {
		return gitconfig.Change{}, errNotConfig
	}
	return gitconfig.Diff(old, now), nil
}

// splitConfigChange returns the harmless part of a change to a config, and the keys of the rest.
func (g *Gate) splitConfigChange(name string, before, after version) (_ gitconfig.Change, refused []string, _ error) {
	diff, err := diffConfigs(before, after)
	// A submodule's repository names its work tree. The folder of hooks may be relative to that.
	mayMove := before == noFile || g.isOwn(name) || g.isSubmodules(path.Dir(name))
	mayMove = mayMove && len(g.settings[name]) == 0
	allowed, refused := diff.Filter(func(e gitconfig.Entry) bool {
		if e.Key() == "core.worktree" {
			return mayMove && g.staysGuarded(path.Dir(name), e.Value)
		}
		return gitfs.Harmless(e)
	})
	return allowed, refused, err
}

func applyConfigChange(config version, c gitconfig.Change) (string, error) {
	parsed, err := gitconfig.Parse([]byte(config.data))
	if err != nil {
		return "", err
	}
	text, err := parsed.Apply(c)
	return string(text), err
}

// withConfigChange makes the change from before to after in another config. If it cannot, it returns after.
func withConfigChange(config, before, after version) version {
	diff, err := diffConfigs(before, after)
	if err != nil || !config.isText() {
		return after
	}
	if text, err := applyConfigChange(config, diff); err == nil {
		after.data = text
	}
	return after
}
