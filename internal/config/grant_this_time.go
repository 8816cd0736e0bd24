package config

// A grant for "this time" holds for one server, until that stops. Each server has a folder for these
// grants, and beside it a lease, by which `termjail approve` and `termjail allow` know that it runs.

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/termjail/termjail/internal/base/lease"
)

const (
	thisTimeFolder = "this-time-v1"
	leasePrefix    = "server-"
	// grantsPrefix takes the place of leasePrefix in the name of a server's folder.
	grantsPrefix = "grants-"
)

// processName tells this process from every other one, past and future.
var processName = sync.OnceValue(rand.Text)

// ThisTime returns the folder of the grants that hold for this process alone.
func (c *Config) ThisTime() GrantFolder { return c.thisTimeOf(processName()) }

func (c *Config) thisTimeOf(process string) GrantFolder {
	if c.Approvals == "" {
		return ""
	}
	return GrantFolder(filepath.Join(c.StateDir, thisTimeFolder, grantsPrefix+process))
}

func (f GrantFolder) leasePath() string {
	dir, name := filepath.Split(string(f))
	return filepath.Join(dir, leasePrefix+strings.TrimPrefix(name, grantsPrefix))
}

// HasServer reports whether f is a folder of [Config.ThisTime] whose server still takes grants.
func (f GrantFolder) HasServer() bool { return f != "" && lease.IsHeld(f.leasePath()) }

// BeginThisTime lets other processes add to [Config.ThisTime], until end is called, which drops the
// grants. It also removes what killed servers have left.
func (c *Config) BeginThisTime() (end func() error, _ error) {
	own := c.ThisTime()
	if own == "" {
		return nil, errStateExposed
	}
	for _, f := range c.thisTimeFolders() {
		if !f.HasServer() {
			_ = errors.Join(os.RemoveAll(string(f)), os.Remove(f.leasePath())) // no process reads them
		}
	}
	if err := os.MkdirAll(filepath.Dir(string(own)), 0o700); err != nil {
		return nil, err
	}
	held, err := lease.Acquire(context.Background(), own.leasePath())
	if err != nil {
		return nil, err
	}
	end = func() error { return errors.Join(held.Remove(), os.RemoveAll(string(own))) }
	// The folder is made last, so that no other server takes it for one that was left.
	if err := os.MkdirAll(string(own), 0o700); err != nil {
		return nil, errors.Join(err, end())
	}
	return end, nil
}

func (c *Config) thisTimeFolders() (folders []GrantFolder) {
	entries, _ := os.ReadDir(filepath.Join(c.StateDir, thisTimeFolder)) // it is missing until a server asks
	for _, entry := range entries {
		if process, isFolder := strings.CutPrefix(entry.Name(), grantsPrefix); isFolder {
			folders = append(folders, c.thisTimeOf(process))
		}
	}
	return folders
}

// OfRunningServers returns the folders of the grants for this time, of the workspace's running servers.
func (c *Config) OfRunningServers() []GrantFolder {
	return slices.DeleteFunc(c.thisTimeFolders(), func(f GrantFolder) bool { return !f.HasServer() })
}
