package config

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/files"
)

var errStateExposed = errors.New("termjail's state folder lies where commands can write; " +
	"set TERMJAIL_HOME to one outside the workspace")

// A grantStore is the folder of a workspace's grants, apart from those for hosts and ports to reach,
// which the gateway keeps. Each grant is a file, so that several processes can change them without a
// lock. The file holds SETTING=VALUE, and is named by the hash of that.
//
// A grantStore is "" if commands could write to the state folder. It then has no grants, and takes none.
type grantStore string

func (c *Config) grantStore() grantStore {
	if c.Approvals == "" {
		return ""
	}
	return grantStore(filepath.Join(c.StateDir, "grants-v1"))
}

func (g Grant) encode() []byte { return []byte(g.Setting + "=" + g.Value) }

func (s grantStore) file(g Grant) string {
	return filepath.Join(string(s), fmt.Sprintf("%x", sha256.Sum256(g.encode())))
}

// list returns the grants in the order of [Grantable]. It skips any other file, and so one that is damaged.
func (s grantStore) list() (grants []Grant) {
	if s == "" {
		return nil
	}
	entries, _ := os.ReadDir(string(s)) // a missing folder has no grants
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			continue
		}
		file := filepath.Join(string(s), entry.Name())
		content, _ := os.ReadFile(file)
		setting, text, _ := strings.Cut(string(content), "=")
		g := Grant{Setting: setting, Value: text}
		if s.file(g) == file && g.kind() != notGrantable && g.kind() != hostGrant {
			grants = append(grants, g)
		}
	}
	slices.SortFunc(grants, compareGrants)
	return grants
}

func compareGrants(a, b Grant) int {
	return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Value, b.Value))
}

// add stores a grant. It is no error if the grant is there already.
func (s grantStore) add(g Grant) error {
	if s == "" {
		return errStateExposed
	}
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return err
	}
	return files.WriteAtomic(s.file(g), g.encode(), files.WriteOptions{})
}

// remove takes a grant out. If there is none, the error is [fs.ErrNotExist].
func (s grantStore) remove(g Grant) error {
	if s == "" {
		return fs.ErrNotExist
	}
	return os.Remove(s.file(g))
}
