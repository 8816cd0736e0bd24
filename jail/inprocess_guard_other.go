//go:build !linux

package jail

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/privacy"
	"github.com/termjail/termjail/jail/internal/guard"
	"github.com/termjail/termjail/jail/internal/layout"
	"github.com/termjail/termjail/jail/internal/reach"
)

// lateSecretsGap is the gap of a mechanism whose rules are fixed when a command starts.
const lateSecretsGap = "a secret file that appears while a command runs is hidden only from later commands"

// A fileMasker masks each file on the disk, where other mechanisms take a list of paths.
type fileMasker interface {
	// mask hides or protects a file, or with [guard.Ordinary] takes its mask off.
	mask(path string, status guard.Status) error
	// scanFinished is called once a new guard has asked for all its masks.
	scanFinished() error
}

// startGuard starts a guard, which scans the granted folders.
func (b *inProcessBackend) startGuard() error {
	config, err := b.layout.GuardConfig(b.guardSettings)
	if err != nil {
		return err
	}
	config.Notify = func(e guard.Event) { b.notices.add(guardNotice(e)) }
	config.Shared = b.sharedDir
	if b.canMask {
		config.Mask = b.mask
		// On Windows, the right to replace a file comes with its folder, and a label may fail to be set.
		config.MasksBindPaths = runtime.GOOS == "darwin"
	}
	b.masksMu.Lock()
	b.masks = map[string]reach.Level{}
	b.masksMu.Unlock()
	ids := b.layout.GuardedIDs()
	started, err := guard.Start(config)
	if err != nil {
		return layout.GuardFailure(err)
	}
	if err := b.finishScan(started); err != nil {
		return errors.Join(err, started.Close())
	}
	b.guard = started
	b.guardedIDs = ids
	return nil
}

// finishScan tells the masker, if there is one, once every file has its mask. Only then may the
// masker open folders to commands.
func (b *inProcessBackend) finishScan(g *guard.Guard) error {
	if b.masker == nil {
		return nil
	}
	if err := g.Sync(); err != nil {
		return layout.GuardFailure(err)
	}
	return b.masker.scanFinished()
}

func (b *inProcessBackend) currentGuard() *guard.Guard {
	b.guardMu.RLock()
	defer b.guardMu.RUnlock()
	return b.guard
}

// restartGuardIfReplaced kills every command and starts a new guard, if a granted folder has been
// replaced, as by a fresh clone. The guard still watches the old folder, while the grant goes by name.
func (b *inProcessBackend) restartGuardIfReplaced() error {
	b.guardMu.Lock()
	defer b.guardMu.Unlock()
	ids := b.layout.GuardedIDs()
	if b.closed || slices.Equal(ids, b.guardedIDs) {
		return nil
	}
	for i, grant := range b.layout.Guarded() {
		if ids[i] == (files.ID{}) && ids[i] != b.guardedIDs[i] {
			if closed := privacy.Check(grant.Path); closed != nil {
				return closed
			}
			return fmt.Errorf("%w: the granted folder %q is gone", ErrDir, grant.Path)
		}
	}
	b.killAll()
	_ = b.guard.Close() // its folder is no longer the one to guard
	return b.startGuard()
}

// maskLevels gives what commands may still do with a masked file.
var maskLevels = map[guard.Status]reach.Level{guard.Secret: reach.None, guard.Protected: reach.Read}

// mask is how the guard asks for a file to be hidden, protected or ordinary again.
func (b *inProcessBackend) mask(path string, status guard.Status) error {
	if b.masker != nil {
		return b.masker.mask(path, status)
	}
	b.masksMu.Lock()
	defer b.masksMu.Unlock()
	if level, isMasked := maskLevels[status]; isMasked {
		b.masks[path] = level
	} else {
		delete(b.masks, path)
	}
	return nil
}

// pathRules returns what a command that starts now may reach: the grants, less the masks.
func (b *inProcessBackend) pathRules() reach.Rules {
	var rules reach.Rules
	for _, grant := range b.layout.Grants {
		level := reach.Read
		if grant.Writable() {
			level = reach.Write
		} else if grant.Access == layout.Denied {
			level = reach.None
		}
		rules = append(rules, reach.Rule{Path: grant.Path, Level: level})
	}
	b.masksMu.Lock()
	defer b.masksMu.Unlock()
	return rules.Narrow(b.masks)
}
