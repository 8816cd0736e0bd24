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
	"github.com/termjail/termjail/internal/network/gateway"
	"github.com/termjail/termjail/internal/network/proxy"
)

var errStateExposed = errors.New("termjail's state folder lies where commands can write; " +
	"set TERMJAIL_HOME to one outside the workspace")

// A GrantFolder holds grants: either the lasting ones of a workspace, or those of one server, which the
// user has given "this time". The gateway keeps the grants for hosts and ports to reach. Each other grant
// is a file, so that several processes can change them without a lock. The file holds SETTING=VALUE, and
// is named by the hash of that.
//
// A GrantFolder is "" if commands could write to the state folder. It then has no grants, and takes none.
type GrantFolder string

// Lasting returns the folder of the grants that last until they are revoked.
func (c *Config) Lasting() GrantFolder {
	if c.Approvals == "" {
		return ""
	}
	return GrantFolder(c.StateDir)
}

func (f GrantFolder) hosts() gateway.Grants {
	if f == "" {
		return ""
	}
	return gateway.GrantsIn(string(f))
}

func (f GrantFolder) files() string { return filepath.Join(string(f), "grants-v1") }

func (g Grant) encode() []byte { return []byte(g.Setting + "=" + g.Value) }

func (g Grant) fileName() string { return fmt.Sprintf("%x", sha256.Sum256(g.encode())) }

func (f GrantFolder) file(g Grant) string { return filepath.Join(f.files(), g.fileName()) }

// List returns the grants, with those for hosts last.
func (f GrantFolder) List() []Grant {
	grants := f.withoutHosts()
	for _, rule := range f.hosts().List() {
		grants = append(grants, Grant{Setting: "allow-domain", Value: rule.String()})
	}
	return grants
}

// withoutHosts returns the grants that the gateway does not keep, in the order of [Grantable]. It skips
// any other file, and so one that is damaged. It does not read the files of known grants again.
func (f GrantFolder) withoutHosts(known ...Grant) (grants []Grant) {
	if f == "" {
		return nil
	}
	entries, _ := os.ReadDir(f.files()) // a missing folder has no grants
	byName := map[string]Grant{}
	for _, g := range known {
		byName[g.fileName()] = g
	}
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			continue
		}
		if g, isKnown := byName[entry.Name()]; isKnown {
			grants = append(grants, g)
			continue
		}
		file := filepath.Join(f.files(), entry.Name())
		content, _ := os.ReadFile(file)
		setting, text, _ := strings.Cut(string(content), "=")
		g := Grant{Setting: setting, Value: text}
		if f.file(g) == file && g.kind() != notGrantable && g.kind() != hostGrant {
			grants = append(grants, g)
		}
	}
	slices.SortFunc(grants, compareGrants)
	return grants
}

func compareGrants(a, b Grant) int {
	return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Value, b.Value))
}

// Add stores a grant from [Config.CheckGrants]. It is no error if the grant is there already.
func (f GrantFolder) Add(g Grant) error {
	if f == "" {
		return errStateExposed
	}
	if g.kind() == hostGrant {
		rule, err := proxy.ParseRule(g.Value)
		if err != nil {
			return err
		}
		return f.hosts().Add(rule)
	}
	if err := os.MkdirAll(f.files(), 0o700); err != nil {
		return err
	}
	return files.WriteAtomic(f.file(g), g.encode(), files.WriteOptions{})
}

// remove takes a grant out. If there is none, the error is [fs.ErrNotExist].
func (f GrantFolder) remove(g Grant) error {
	if f == "" {
		return fs.ErrNotExist
	}
	if g.kind() != hostGrant {
		return os.Remove(f.file(g))
	}
	rule, err := proxy.ParseRule(g.Value)
	if err != nil {
		return err
	}
	return f.hosts().Remove(rule)
}
