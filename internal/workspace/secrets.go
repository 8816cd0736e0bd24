package workspace

// The file tools never read a secret file. This file does, only to learn the values that are to be blanked.

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/termjail/termjail/internal/base/blank"
	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail"
)

// These bound the work of learning values. docs/blanking.md lists them.
const (
	maxSecretFileBytes = 256 << 10
	maxSecretBytes     = 8 << 20
	maxFolderEntries   = 1000
	// pauseForFile is the least time between two looks at the files, for each file. A look at one takes
	// a few microseconds.
	pauseForFile = 50 * time.Microsecond
	// timeGrain is how long after one write another may still leave a file's time as it is.
	timeGrain = 20 * time.Millisecond
)

// secretFiles are the files whose values are blanked.
type secretFiles struct {
	mu    sync.Mutex
	known []secretFile
	// policy is the one for which known was found, and earlier has the known files of earlier policies.
	policy  *policy
	earlier []secretFile
	// seen describes each known file as it was when it was last read.
	seen map[string]fs.FileInfo
	// nextLook is the earliest time at which [Files.RereadSecrets] looks at the files again.
	nextLook time.Time
}

type secretFile struct {
	location
	size int64
}

// namedSecrets returns the paths that the policy's usable secrets name in full.
func namedSecrets(p *jail.Policy) (named []string) {
	for _, glob := range p.UsableSecrets {
		if strings.ContainsAny(glob, `*?[{\`) {
			continue
		}
		for _, folder := range paths.RealAll(p.Workspace) {
			named = append(named, filepath.Join(folder, glob))
		}
	}
	return named
}

// LearnSecrets adds to ws.Blank the values of the secret files that the policy lets commands use, and
// of those in exposed. With all, it adds those of every secret file.
func (ws *Files) LearnSecrets(all bool, exposed []string) error {
	op, err := ws.begin()
	if err != nil {
		return err
	}
	var found []secretFile
	for _, path := range op.SecretPaths() {
		if all || op.IsUsable(path) || slices.Contains(exposed, path) {
			found = append(found, op.filesAt(path)...)
		}
	}
	for _, path := range op.namedSecrets {
		found = append(found, op.filesAt(path)...)
	}
	// If not all can be read, the small ones are the likeliest to hold keys.
	slices.SortStableFunc(found, func(a, b secretFile) int { return cmp.Compare(a.size, b.size) })
	var total int64
	for i, f := range found {
		total += f.size
		if total > maxSecretBytes {
			found = found[:i]
			break
		}
	}
	ws.secrets.mu.Lock()
	defer ws.secrets.mu.Unlock()
	op.followPolicy(found)
	ws.secrets.known = slices.Concat(found, ws.secrets.earlier)
	ws.readChangedSecrets()
	return nil
}

// RereadSecrets adds the values that the files of the last [Files.LearnSecrets] have got since. It is
// for calling very often, and skips calls so as to take only a small share of the time.
func (ws *Files) RereadSecrets() {
	ws.secrets.mu.Lock()
	defer ws.secrets.mu.Unlock()
	if len(ws.secrets.known) == 0 || time.Now().Before(ws.secrets.nextLook) {
		return
	}
	ws.readChangedSecrets()
}

// filesAt returns the secret file at path, or the files in the secret folder there.
func (op operation) filesAt(path string) (found []secretFile) {
	root, access := op.Grant(path)
	if access != jail.AccessRead && access != jail.AccessWrite {
		return nil
	}
	entries := 0
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		entries++
		if entries > maxFolderEntries {
			return fs.SkipAll
		}
		if err != nil || !entry.Type().IsRegular() {
			return nil // commands cannot read it either, or it holds no text
		}
		if info, err := entry.Info(); err == nil {
			found = append(found, secretFile{location{path: name, root: root}, min(info.Size(), maxSecretFileBytes)})
		}
		return nil
	})
	return found
}

// readChangedSecrets adds the values of the known files that have changed. The caller holds ws.secrets.mu.
func (ws *Files) readChangedSecrets() {
	s := ws.secrets
	var changed []location
	for _, f := range s.known {
		now, err := os.Lstat(f.path)
		if err != nil || isUnchanged(s.seen[f.path], now) {
			continue
		}
		changed = append(changed, f.location)
		if time.Since(now.ModTime()).Abs() > timeGrain {
			s.seen[f.path] = now
		}
	}
	s.nextLook = time.Now().Add(time.Duration(len(s.known)) * pauseForFile)
	var values []blank.Value
	for _, loc := range changed {
		values = append(values, ws.valuesAt(loc)...)
	}
	ws.Blank.Add(values)
}

func isUnchanged(before, now fs.FileInfo) bool {
	return before != nil && os.SameFile(before, now) && before.Size() == now.Size() &&
		before.ModTime().Equal(now.ModTime()) && before.Mode() == now.Mode()
}

// valuesAt returns the values of a secret file, but for those that the assistant sees anyway: in the
// path of the file's folder, or in a template.
func (ws *Files) valuesAt(loc location) []blank.Value {
	content := readStart(loc)
	values := blank.ValuesOf(filepath.Base(loc.path), content)
	if len(values) == 0 {
		return nil
	}
	public := map[string]bool{}
	if op, err := ws.begin(); err == nil {
		for _, template := range op.Templates(loc.path) {
			for _, v := range blank.ValuesOf(filepath.Base(loc.path), template) {
				public[v.Text] = true
			}
		}
	}
	return slices.DeleteFunc(values, func(v blank.Value) bool {
		return public[v.Text] || strings.Contains(filepath.Dir(loc.path), v.Text)
	})
}

// readStart returns the start of a regular file, or nil. It follows no link.
func readStart(loc location) []byte {
	// Merely opening a pipe can have effects.
	if info, err := os.Lstat(loc.path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := loc.open(files.Reading)
	if err != nil {
		return nil
	}
	defer f.Close()
	if info, err := files.Stat(f, ""); err != nil || !info.IsRegular() || info.Offline {
		return nil
	}
	content, _ := io.ReadAll(io.LimitReader(f, maxSecretFileBytes)) // a part is better than nothing
	return content
}
