package guard

// The functions in this file split a change to a git config into what is published and what is held.

import (
	"path"

	"github.com/termjail/termjail/internal/base/gitconfig"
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

// splitConfigChange returns the harmless part of a change to a config, and the keys of the rest.
func (g *Gate) splitConfigChange(name string, before, after version) (_ gitconfig.Change, refused []string, _ error) {
	// A submodule's repository names its work tree. The folder of hooks may be relative to that.
	mayMove := before == noFile || g.isOwn(name) || g.isSubmoduleFolder(path.Dir(name))
	return g.inspector.splitConfigChange(name, before, after, mayMove && len(g.settings[name]) == 0)
}
