package config

// This file takes grants back.

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/termjail/termjail/internal/network/credential/remote"
	"github.com/termjail/termjail/internal/statedir"
)

// Revoke takes back a grant, which may be written as it was given or as it is stored. If there is no
// such grant, the error is [fs.ErrNotExist].
func (c *Config) Revoke(g Grant) error {
	l := &loader{Config: *c, locations: c.grants.sources.locations}
	if g.kind() == pathGrant {
		// The stored path may have become a link, whose target is not what is meant.
		err := c.remove(Grant{Setting: g.Setting, Value: l.absolute(g.value())})
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	stored, err := l.asStored(g)
	for _, g := range stored {
		err = errors.Join(err, c.remove(g))
	}
	return err
}

// GrantedElsewhere returns the first workspace of each other state folder that has a grant.
func (c *Config) GrantedElsewhere(g Grant) (workspaces []string) {
	l := &loader{Config: *c, locations: c.grants.sources.locations}
	stored, _ := l.asStored(g) // a value that is not valid is granted nowhere
	isMeant := func(other Grant) bool {
		return slices.ContainsFunc(stored, func(g Grant) bool { return slices.Contains(g.spellings(), other) })
	}
	for _, dir := range statedir.List(c.StateRoot) {
		other := &Config{StateDir: dir, Approvals: c.Approvals}
		hasIt := func(f GrantFolder) bool { return slices.ContainsFunc(f.List(), isMeant) }
		records := statedir.Records(dir)
		if len(records) > 0 && slices.ContainsFunc(append(other.OfRunningServers(), other.Lasting()), hasIt) {
			workspaces = append(workspaces, records[0].Workspaces[:min(1, len(records[0].Workspaces))]...)
		}
	}
	return workspaces
}

// spellings returns the stored grants that a user means by g. A file that was granted by its path is
// stored with "./" before its name, and a repository with or without its final ".git".
func (g Grant) spellings() []Grant {
	switch g.kind() {
	case globGrant:
		return []Grant{g, {Setting: g.Setting, Value: "./" + g.Value}}
	case gitGrant:
		return []Grant{g, {Setting: g.Setting, Value: remote.OtherSpelling(g.Value)}}
	default:
		return []Grant{g}
	}
}

// remove takes a grant out of the lasting ones, and out of those of every running server.
func (c *Config) remove(stored Grant) error {
	result := fs.ErrNotExist
	for _, folder := range append(c.OfRunningServers(), c.Lasting()) {
		for _, g := range stored.spellings() {
			err := folder.remove(g)
			if err == nil {
				result = nil
			} else if !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return result
}
