package access

// This file judges a grant of a file or a folder.

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/jail"
)

const onAnotherMachine = "it is a network share or a device, and termjail cannot tell where that leads"

// A Judge decides which grants a question may give, under one policy. It caches what it has seen of the
// files, so it must not be kept for long, or shared between goroutines.
type Judge struct {
	policy jail.Policy
	home   string
	// granted has the real paths of the workspace and of the other grants.
	granted           []string
	secret, protected *classify.Patterns
	// places has the places for each home folder, and seen the result of each look at a path.
	places map[string][]place
	seen   map[string]fs.FileInfo
}

// NewJudge returns the judge for a policy, which may have its defaults or not.
func NewJudge(p jail.Policy) *Judge {
	home, _ := hostenv.Home() // no settings load without one
	j := &Judge{
		places:  map[string][]place{},
		seen:    map[string]fs.FileInfo{},
		policy:  hostenv.WithDefaultPatterns(p),
		home:    paths.Real(home),
		granted: paths.RealAll(slices.Concat(p.Workspace, p.Write, p.Read)),
	}
	// The globs were checked as the settings were loaded.
	j.secret, _ = classify.Compile(j.policy.Secret.Match, j.policy.Secret.Except)
	j.protected, _ = classify.CompileProtected(j.policy.Protected.Match, j.policy.Protected.Except)
	return j
}

// path judges a grant of an absolute path, which need not exist.
func (j *Judge) path(spelled string, writes bool) *RefusalError {
	// Merely to look at a share, Windows would log on to that machine with the user's credentials.
	if paths.IsRemote(spelled) {
		return refuse(Unjudged, onAnotherMachine)
	}
	if onWindows && strings.Contains(spelled[len(filepath.VolumeName(spelled)):], ":") {
		return refuse(Unjudged, "it names a stream of a file, and termjail cannot tell which file that is")
	}
	resolved := paths.Real(spelled)
	if paths.IsRemote(resolved) {
		return refuse(Unjudged, onAnotherMachine)
	}
	t := target{path: resolved, writes: writes, homes: []string{j.home}}
	if found := someHome.FindString(filepath.ToSlash(resolved)); found != "" {
		t.homes = slices.Compact(append(t.homes, filepath.Clean(found)))
	}
	for _, check := range []func(target) *RefusalError{
		j.checkBreadth, j.checkPlaces, j.checkOffLimits, j.checkName, j.checkContent, j.checkProgramFolders,
	} {
		if refusal := check(t); refusal != nil {
			return refusal
		}
	}
	return nil
}

// A target is what a grant of a path would give.
type target struct {
	// path is a real path.
	path   string
	writes bool
	// homes has the user's home folder, and any other in which path lies.
	homes []string
}

func (t target) isOrdinaryFolder() bool {
	return slices.ContainsFunc(t.homes, func(home string) bool {
		isIt := func(dir string) bool { return paths.Equal(paths.Real(dir), t.path) }
		return slices.ContainsFunc(inFolder(home, ordinaryFolders), isIt)
	})
}

// checkBreadth refuses a path that holds far more than one task needs.
func (j *Judge) checkBreadth(t target) *RefusalError {
	if t.path == filepath.Dir(t.path) || drive.MatchString(t.path) {
		return refuse(TooBroad, "it is a whole disk")
	}
	for _, home := range t.homes {
		if j.within(home, t.path) {
			return refuse(TooBroad, "it is a home folder, or holds one")
		}
		if hostenv.IsTooBroad(t.path, home) && !t.isOrdinaryFolder() && !isKernelPath(t.path) {
			return refuse(TooBroad, "it holds the files of many programs or people")
		}
	}
	holds := func(dir string) bool { return j.within(paths.Real(dir), t.path) }
	if t.writes && j.policy.ReadOnly && slices.ContainsFunc(j.policy.Workspace, holds) {
		return refuse(TooBroad, "it holds the workspace, which the user has made read-only")
	}
	return nil
}

// checkPlaces refuses a path that is a [place], lies in one, or holds one.
func (j *Judge) checkPlaces(t target) *RefusalError {
	for _, home := range t.homes {
		for _, p := range j.placesFor(home) {
			if p.isReadable && !t.writes {
				continue
			}
			if j.within(t.path, p.path) {
				return refuse(p.harm, "it is, or lies in, "+show(p.path)+", "+p.what)
			}
			if p.isProtected || !j.within(p.path, t.path) {
				continue
			}
			if p.harm == OffLimits {
				p.harm = TooBroad // something else in the folder can be granted
			}
			return refuse(p.harm, "it holds "+show(p.path)+", "+p.what)
		}
	}
	return nil
}

// checkOffLimits refuses what is not an ordinary file of the user's, and what is denied. A grant beneath a
// denied path would win over the denial.
func (j *Judge) checkOffLimits(t target) *RefusalError {
	info, err := os.Stat(t.path)
	isSpecial := err == nil && info.Mode()&(fs.ModeSocket|fs.ModeDevice|fs.ModeNamedPipe) != 0
	// The defaults deny a home folder that lies in a system folder. That closes nothing to a grant.
	denies := func(dir string) bool { return j.within(t.path, dir) && !j.within(j.home, dir) }
	switch {
	case isKernelPath(t.path), isSpecial:
		return refuse(OffLimits, "it is a device, a socket or a view of other processes")
	case t.writes && hostenv.IsSystemFolder(t.path):
		return refuse(OffLimits, "it belongs to the system")
	case slices.ContainsFunc(paths.RealAll(j.policy.Deny), denies):
		return refuse(OffLimits, "it is one of termjail's own files, or the user has hidden it")
	default:
		return nil
	}
}

func isKernelPath(file string) bool { return paths.WithinAny(file, []string{"/proc", "/sys", "/dev"}) }

// checkName refuses a path that is itself secret or protected, or whose name is the start of such a
// pattern, as .github is. Patterns start at the top of a grant, so the grant would get round them.
func (j *Judge) checkName(t target) *RefusalError {
	top := filepath.VolumeName(t.path) + string(filepath.Separator)
	if tree := linkedWorkTree(t.path); tree != "" {
		top = filepath.Dir(tree)
	}
	rel, _ := filepath.Rel(top, t.path)
	rel = filepath.ToSlash(rel)
	isDir := isFolder(t.path)
	guards := func(patterns *classify.Patterns) bool {
		startsPattern := isDir && len(patterns.Beneath(path.Dir(rel), path.Base(rel))) > 0
		return startsPattern || patterns.Match(rel, isDir)
	}
	switch {
	case guards(j.secret):
		return refuse(Credentials, "its name is that of secret files, which only use-secret and reveal open")
	case !t.writes:
		return nil
	// The jail knows a whole git folder by its content, and protects it. A linked work tree needs that grant.
	case isInGitFolder(path.Dir(rel)), guards(j.protected), isInGitFolder(rel) && !isGitFolder(t.path):
		return refuse(WayOut, "it is or holds protected files, which git or an editor obeys outside the jail")
	default:
		return nil
	}
}

func isGitFolder(dir string) bool {
	return paths.Taken(filepath.Join(dir, "HEAD")) && isFolder(filepath.Join(dir, "objects"))
}

func isInGitFolder(slashed string) bool {
	return slices.ContainsFunc(strings.Split(slashed, "/"), classify.IsDotGit)
}

// linkedWorkTree returns the work tree of "git worktree add" in which a path lies, or "". Coding agents make
// those in their own folders, such as ~/.codex.
func linkedWorkTree(resolved string) string {
	for dir := resolved; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(dir, ".git")); err == nil && info.Mode().IsRegular() {
			return dir
		}
	}
	return ""
}

// checkContent refuses a private key that no pattern would hide, and a folder with such a key or with a socket.
// A project and an ordinary folder are granted all the same, and [Describe] names the key.
func (j *Judge) checkContent(t target) *RefusalError {
	if t.isOrdinaryFolder() || paths.Taken(filepath.Join(t.path, ".git")) {
		return nil
	}
	if key := j.unhiddenKey(t.path); key != "" {
		return refuse(Credentials, "commands could read the private key "+show(key))
	}
	for _, entry := range firstEntries(t.path) {
		if entry.Type() == fs.ModeSocket {
			return refuse(Unjudged, "it holds the socket "+show(entry.Name())+", whose service acts outside the jail")
		}
	}
	return nil
}

// firstEntries returns as many of a folder's entries as can be looked at quickly.
func firstEntries(dir string) []fs.DirEntry {
	const mostEntries = 500
	if !isFolder(dir) {
		return nil
	}
	entries, _ := os.ReadDir(dir)
	return entries[:min(len(entries), mostEntries)]
}

// unhiddenKey returns a private key that is not secret by its name: the file at a real path, or one among the
// first entries of the folder there. It returns "" if there is none.
func (j *Judge) unhiddenKey(resolved string) string {
	files := []string{resolved}
	for _, entry := range firstEntries(resolved) {
		files = append(files, filepath.Join(resolved, entry.Name()))
	}
	for _, file := range files {
		if !j.secret.Match(filepath.Base(file), false) && isPrivateKey(file) {
			return file
		}
	}
	return ""
}

func isPrivateKey(file string) bool {
	const mostBytes, headerLength = 16 << 10, 256
	// Merely opening a pipe or a device can have effects.
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() > mostBytes {
		return false
	}
	f, err := os.Open(file)
	if err != nil {
		return false
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, headerLength))
	return bytes.HasPrefix(start, []byte("-----BEGIN ")) && bytes.Contains(start, []byte("PRIVATE KEY"))
}

// checkProgramFolders refuses to let commands write where programs are installed or keep their settings, since
// no list can name all that is run from there. A project there, and a cache, can be granted.
func (j *Judge) checkProgramFolders(t target) *RefusalError {
	home := t.homes[len(t.homes)-1]
	if j.within(t.path, t.homes[0]) {
		home = t.homes[0]
	}
	if !t.writes || paths.WithinAny(t.path, paths.RealAll(inFolder(home, dataFolders))) {
		return nil
	}
	if why := hostenv.WhyNotAdopt(t.path, home); why != "" {
		return refuse(Unjudged, "it is "+why+", and a change there can make programs run something outside the jail")
	}
	return nil
}

// within is [paths.Within] for real paths, but also knows a folder under another name, as a bind mount or a
// file system that ignores case gives it.
func (j *Judge) within(resolved, dir string) bool {
	if paths.Within(resolved, dir) {
		return true
	}
	for wanted := j.stat(dir); wanted != nil; resolved = filepath.Dir(resolved) {
		if info := j.stat(resolved); info != nil && os.SameFile(info, wanted) {
			return true
		}
		if resolved == filepath.Dir(resolved) {
			break
		}
	}
	return false
}

// stat returns nil for a path that leads nowhere.
func (j *Judge) stat(file string) fs.FileInfo {
	info, isSeen := j.seen[file]
	if !isSeen {
		info, _ = os.Stat(file)
		j.seen[file] = info
	}
	return info
}

func isFolder(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.IsDir()
}
