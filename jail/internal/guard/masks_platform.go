package guard

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitfs"
)

// A platformMask is a mask that the guard's caller has put on one file or folder.
type platformMask struct {
	id files.ID
	as Status
	// firm means that the mask binds every running command; see [Config.MasksBindPaths].
	firm bool
	// parent is the folder that held the path when the mask became firm. Once the user has taken that
	// folder away, a command can move another to its place, with any content.
	parent files.ID
}

// platformMasks keeps the masks on systems without mounts, which the function in the [Config]
// applies: integrity labels or path rules on Windows, and the sandbox's rules on macOS.
type platformMasks struct {
	*enforcement
	masks map[string]platformMask
	// vacant holds the paths that keep a firm mask although their file has gone.
	vacant map[string]bool
}

func (p *platformMasks) available() bool { return p.cfg.Mask != nil }

// mask masks a file or folder, unless it has that mask already.
func (p *platformMasks) mask(name string, as Status) error {
	info, err := p.files.lstat(name)
	if err != nil {
		return err
	}
	if as == Protected {
		// A hidden file cannot be changed either, and a link is protected by its record alone.
		if p.hidden[name] || info.IsLink() {
			return nil
		}
	}
	old := p.masks[name]
	if old.id == info.ID && old.as == as {
		return nil
	}
	if err := p.cfg.Mask(gitfs.Native(name), as); err != nil {
		return err
	}
	old.id, old.as = info.ID, as
	p.masks[name] = old
	if !p.pass.commandsRunning {
		p.makeFirm(name)
	}
	p.markGuarded(name)
	return nil
}

// makeFirm records that the mask of a protected path binds every command. No command may be running, since
// each keeps the masks that it started with.
func (p *platformMasks) makeFirm(name string) {
	m := p.masks[name]
	if !p.cfg.MasksBindPaths || m.as != Protected {
		return
	}
	parent, err := p.files.lstat(path.Dir(name))
	m.firm, m.parent = err == nil, parent.ID
	p.masks[name] = m
	p.baseline.unsaved = true
}

func (p *platformMasks) hide(name string) error {
	if !p.cfg.observes && p.isUsable(name) {
		return p.unmask(name)
	}
	old := p.masks[name]
	err := p.mask(name, Secret)
	if isReplaced := old.as == Secret && old.id != p.masks[name].id; isReplaced && p.pass.commandsRunning {
		p.cfg.Notify(Event{Kind: Exposed, Path: name})
	}
	return err
}

func (p *platformMasks) protect(name string) error { return p.mask(name, Protected) }

// unmask removes the mask of a file, which an earlier jail may have put there.
func (p *platformMasks) unmask(name string) error {
	p.baseline.unsaved = p.baseline.unsaved || p.masks[name].firm
	delete(p.masks, name)
	return p.cfg.Mask(gitfs.Native(name), Ordinary)
}

// forget removes the mask of a file that is gone, if it has one. A firm mask stays while commands
// run, so that a file which the user puts there later is still known to be the user's.
func (p *platformMasks) forget(name string) {
	m, masked := p.masks[name]
	switch {
	case m.firm && p.pass.commandsRunning:
		p.vacant[name] = true
		if !p.files.exists(path.Dir(name)) {
			m.parent = files.ID{} // A command can change that folder now, and then move it back.
			p.masks[name] = m
		}
	case masked:
		_ = p.unmask(name) // At worst the name stays masked.
	}
}

// queueVacant has the masks that [platformMasks.forget] kept looked at again.
func (p *platformMasks) queueVacant() {
	maps.Copy(p.queue, p.vacant)
	clear(p.vacant)
}

// isFirm reports whether name, or a folder around it, has a firm mask.
func (p *platformMasks) isFirm(name string) bool {
	for ; name != "/"; name = path.Dir(name) {
		if m := p.masks[name]; m.firm {
			parent, err := p.files.lstat(path.Dir(name))
			return files.IsGone(err) || parent.ID == m.parent
		}
	}
	return false
}

// loosePaths lists the paths whose masks could be firm, and are not.
func (p *platformMasks) loosePaths() (names []string) {
	for name, m := range p.masks {
		if p.cfg.MasksBindPaths && m.as == Protected && !m.firm {
			names = append(names, name)
		}
	}
	return names
}

// firmPaths lists the paths that have a firm mask.
func (p *platformMasks) firmPaths() []string {
	return slices.DeleteFunc(sortedKeys(p.masks), func(name string) bool { return !p.isFirm(name) })
}

// queueRecorded has a recorded file masked if it is the user's, and git has no cause to write it.
func (p *platformMasks) queueRecorded(name string, rec record) {
	if p.available() && rec.required && rec.role != classify.GitConfig {
		p.toProtect[name] = true
	}
}

// queueUnmasked has the recorded files that commands can write read again. It is for systems on
// which a file can change without an event.
func (p *platformMasks) queueUnmasked() {
	for name := range p.baseline.records {
		if !p.isMasked(name) {
			p.queue[name] = true
		}
	}
}

// isMasked reports whether name, or a folder around it, has a mask.
func (p *platformMasks) isMasked(name string) bool {
	for ; name != "/"; name = path.Dir(name) {
		if p.masks[name].as != Ordinary {
			return true
		}
	}
	return false
}

// maskSingleFiles masks the granted files that have no folder to be watched in.
func (p *platformMasks) maskSingleFiles(roots []Root) error {
	if !p.available() {
		return nil
	}
	for _, root := range roots {
		as := p.singleFileStatus(root)
		isUsable := as == Secret && !p.cfg.observes && p.isUsable(root.Path)
		if as == Ordinary || isUsable {
			continue
		}
		if err := p.cfg.Mask(gitfs.Native(root.Path), as); err != nil {
			return fmt.Errorf("guarding %s: %w", gitfs.Native(root.Path), err)
		}
		p.masks[root.Path] = platformMask{as: as}
	}
	return nil
}
