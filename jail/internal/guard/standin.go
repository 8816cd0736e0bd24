package guard

// The functions in this file say what commands read in place of a secret file, where that has a mount.

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/dotenv"
	"github.com/termjail/termjail/internal/base/gitfs"
	"github.com/termjail/termjail/internal/base/text"
)

// isUsable reports whether commands may read a secret file as it is.
func (c *classifier) isUsable(name string) bool {
	root := c.files.rootOf(name)
	if root == nil || name == root.Path {
		return c.cfg.UsableSecrets.Match(path.Base(name), asFile)
	}
	if origin, isTarget := c.secretTargets[name]; isTarget && c.cfg.UsableSecrets.Match(origin, asFile) {
		return true
	}
	return c.cfg.UsableSecrets.Match(relative(name, root.Path), asFile)
}

// mountOver hides a file or folder by a mount.
func (e *enforcer) mountOver(name string) error {
	err := e.mounts.mounter.hide(name, e.contentForCommands(name))
	if err == nil && e.showsStaged[name] && e.pass.final {
		e.refreshMark(name)
	}
	return err
}

// contentForCommands returns what commands are to read at the path of a secret file. With [noFile], they
// cannot open it.
func (e *enforcer) contentForCommands(name string) version {
	info, err := e.files.lstat(name)
	if err != nil || !info.IsRegular() {
		return noFile
	}
	e.forgetStandIn(name)
	var content []byte
	if e.isUsable(name) {
		content, _ = e.files.read(name, maxCommitted)
	} else {
		content = e.standIn(name)
		if content != nil {
			e.hasStandIn[name] = true
		}
	}
	if content == nil {
		return noFile
	}
	const ownerReads = 0o400
	return version{mode: info.Mode.Perm() | ownerReads, data: string(content)}
}

func (e *enforcer) forgetStandIn(name string) {
	delete(e.hasStandIn, name)
	delete(e.showsStaged, name)
}

// standIn returns the stand-in for a secret file, or nil if it has none.
//
// For a file that git tracks, that is the version which git has staged. Git then finds no change in it, so that
// it neither stops at the file nor commits anything in its place.
func (e *enforcer) standIn(name string) []byte {
	c, rel := e.repos.trackableIn(name)
	if c != nil && e.mayBeFiltered(c, name) {
		return nil // Git would put the stand-in through the filter, and commit the result.
	}
	if c != nil && c.tracks(rel) {
		staged, err := c.repo.Content(gitfs.File{ID: string(c.index().ID(rel))})
		if err != nil {
			return nil
		}
		e.showsStaged[name] = true
		return append([]byte{}, staged...) // An empty file is not nil.
	}
	standIn := e.keysOf(name)
	if standIn != nil {
		e.noteStandInBlob(name, standIn)
	}
	return standIn
}

// keysOf returns the stand-in that has the keys of a file such as .env. For any other file it returns nil.
func (e *enforcer) keysOf(name string) []byte {
	d := e.parentAt(name)
	if d == nil || !dotenv.IsName(path.Base(name)) {
		return nil
	}
	secret, err := e.files.read(name, classify.MaxJudged)
	if err != nil || text.SniffQuickly(secret[:min(len(secret), text.SniffLength)]).Binary {
		return nil
	}
	chosen := []byte(strings.Join(e.cfg.Placeholders, "\n"))
	standIn := dotenv.StandIn(secret, append([][]byte{chosen}, e.publicTemplates(d, path.Base(name))...)...)
	for _, entry := range e.cfg.Placeholders {
		if key, _, _ := strings.Cut(entry, "="); strings.Contains(string(standIn), entry) {
			standIn = append(standIn, "# "+key+" needs no use-secret. It works as it is, in requests to its host.\n"...)
		}
	}
	return standIn
}

// mayBeFiltered reports whether the attributes of a work tree may name a filter for a file, as those for
// git-crypt do. It compares only the last part of each pattern.
func (e *enforcer) mayBeFiltered(c *checkout, name string) bool {
	attributeFiles := []string{c.repo.Common + "/info/attributes"}
	for dir := name; dir != c.top; {
		dir = path.Dir(dir)
		attributeFiles = append(attributeFiles, path.Join(dir, ".gitattributes"))
	}
	for _, file := range attributeFiles {
		content, _ := e.files.read(file, gitfs.MaxText) // Git too passes over a file that it cannot read.
		for line := range strings.Lines(text.Decode(content)) {
			if !strings.Contains(line, "filter=") {
				continue
			}
			pattern := strings.Fields(line)[0]
			isPlain := !strings.HasPrefix(pattern, `"`) && !strings.HasPrefix(pattern, "[attr]")
			if !isPlain || doublestar.MatchUnvalidated(path.Base(pattern), path.Base(name)) {
				return true
			}
		}
	}
	return false
}

// queueStandIns has the hidden files beside a template checked again, since they take values from it.
func (e *enforcer) queueStandIns(template string) {
	if !dotenv.IsTemplate(path.Base(template)) {
		return
	}
	for name := range e.hidden {
		if path.Dir(name) == path.Dir(template) && !dotenv.IsTemplate(path.Base(name)) {
			e.queue[name] = true
		}
	}
}
