package config

// This file puts the stored grants in force. A Config with grants is loaded from the same values as one
// without, followed by those of the grants, so a grant passes every check that its flag would.

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
)

// A grantState is what a Config needs in order to follow the stored grants.
type grantState struct {
	// sources and withoutGrants are as at the start. Nothing else is read again.
	sources       sources
	withoutGrants *Config
	// seen is what the store held when this Config was made, and inForce the part of it that passed.
	seen    []storedGrant
	inForce []Grant
}

// A storedGrant is a grant, with what can change about it while it is stored.
type storedGrant struct {
	Grant
	// fault is nil or one of the errors below, so that it can be compared.
	fault error
}

var (
	errGone   = errors.New("it is gone")
	errLinked = errors.New("it now leads through a link")
)

func lookAt(g Grant) storedGrant {
	if g.kind() != pathGrant {
		return storedGrant{Grant: g}
	}
	if !paths.Equal(paths.Real(g.Value), g.Value) {
		return storedGrant{Grant: g, fault: errLinked}
	}
	if _, err := os.Stat(g.Value); err != nil {
		return storedGrant{Grant: g, fault: errGone}
	}
	return storedGrant{Grant: g}
}

// WithCurrentGrants returns the settings of c with the grants that are stored now. It returns c itself
// if they are the same, which it finds out quickly. A grant that fails its checks is left out, and is
// named in GrantNotices.
func (c *Config) WithCurrentGrants() *Config {
	var seen []storedGrant
	for _, g := range c.StoredGrants() {
		seen = append(seen, lookAt(g))
	}
	if slices.Equal(seen, c.grants.seen) {
		return c
	}
	best := c.plain()
	var inForce []Grant
	var notices []string
	for i, g := range seen {
		err := g.fault
		var l *loader
		if err == nil {
			l, err = c.loadAgain(append(slices.Clip(inForce), g.Grant))
		}
		if g.kind() == pathGrant && errors.Is(err, fs.ErrNotExist) {
			seen[i].fault = errGone // it has gone since the look above, and counts again once it is back
		}
		if err != nil {
			notices = append(notices, fmt.Sprintf("The grant %s is not in force: %v.", g.Grant, err))
			continue
		}
		best = &l.Config
		inForce = append(inForce, g.Grant)
	}
	next := c.derive(best, append(notices, best.unusedGrantsNotices()...))
	next.grants.seen = seen
	next.grants.inForce = inForce
	return next
}

// WithoutGrants returns the settings of c without its grants for files, for when those have kept a jail
// from starting. They are tried again once the stored grants change.
func (c *Config) WithoutGrants(why error) *Config {
	notice := fmt.Sprintf("The grants for files are not in force, because the jail cannot have them: %v.", why)
	next := c.derive(c.plain(), append(slices.Clip(c.GrantNotices), notice))
	next.GrantedPorts = c.GrantedPorts
	next.Credentials = c.Credentials
	next.grants.inForce = nil
	return next
}

// WithoutLostPaths returns the settings of c without the granted paths that are gone by now, or lead elsewhere.
// The first workspace stays.
func (c *Config) WithoutLostPaths() *Config {
	remaining := func(granted []string) []string {
		return slices.DeleteFunc(slices.Clone(granted), func(path string) bool {
			return isGone(path) || !paths.Equal(paths.Real(c.Spelling(path)), path)
		})
	}
	next := *c
	next.Workspace = slices.Concat(c.Workspace[:1], remaining(c.Workspace[1:]))
	next.Projects = remaining(c.Projects)
	next.AllowRead, next.AllowWrite = remaining(c.AllowRead), remaining(c.AllowWrite)
	return &next
}

// plain returns the settings without any grant.
func (c *Config) plain() *Config {
	if l, err := c.loadAgain(nil); err == nil {
		return &l.Config
	}
	return c.grants.withoutGrants
}

// derive returns a copy of loaded that takes the place of c.
func (c *Config) derive(loaded *Config, grantNotices []string) *Config {
	plain := c.grants.withoutGrants
	next := *loaded
	next.grants = c.grants
	next.Terminal = c.Terminal
	next.Thorough = c.Thorough
	next.Published = plain.Published
	isFromFlag := func(port uint16) bool { return slices.Contains(plain.Published, port) }
	next.GrantedPorts = slices.DeleteFunc(slices.Clone(loaded.Published), isFromFlag)
	next.GrantNotices = grantNotices
	next.Notices = slices.Concat(loaded.Notices, grantNotices)
	return &next
}

// FileGrants returns the grants in force that are part of [Config.Policy].
func (c *Config) FileGrants() []Grant {
	isForGateway := func(g Grant) bool { return g.kind() == publishGrant || g.kind() == gitGrant }
	return slices.DeleteFunc(slices.Clone(c.grants.inForce), isForGateway)
}

// loadAgain loads the settings of the start, and the grants. It creates nothing.
func (c *Config) loadAgain(grants []Grant) (*loader, error) {
	l := newLoader()
	l.checkOnly = true
	l.StateDir = c.StateDir
	from := c.grants.sourcesNow()
	var values []value
	for _, g := range grants {
		if g.Setting == ProjectSetting {
			l.projects = append(l.projects, g.value())
		} else {
			values = append(values, g.value())
		}
	}
	from.values = append(from.values, values)
	if err := l.build(from); err != nil {
		return nil, err
	}
	l.keepPatternsOf(c.grants.withoutGrants)
	switch {
	case l.Workspace[0] != c.Workspace[0]:
		return nil, errors.New("the workspace is gone, or has been replaced by a link")
	case c.Approvals == "":
		return nil, errStateExposed
	case !l.isStateTrusted():
		return nil, fmt.Errorf("commands could then write in %s, where termjail keeps its grants; "+
			"name a folder that does not contain it", quoted(l.StateRoot))
	}
	policy := l.chosenPolicy()
	return l, policy.CheckPaths()
}

// sourcesNow returns the sources without the values that would now give something else than at the start,
// which a command may have brought about. The globs that absolute paths gave come back by keepPatternsOf.
func (g grantState) sourcesNow() sources {
	start := g.withoutGrants
	from := g.sources
	hasChanged := func(v value) bool {
		path := from.locations.absolute(v)
		leadsElsewhere := func(before []string) bool {
			return isGone(path) || !slices.Contains(before, paths.Real(path))
		}
		switch v.setting.name {
		case "workspace":
			return leadsElsewhere(start.Workspace)
		case "allow-read":
			return leadsElsewhere(start.AllowRead)
		case "allow-write":
			return leadsElsewhere(start.AllowWrite)
		}
		return Grant{Setting: v.setting.name}.kind() == globGrant && isAbsolute(strings.TrimSpace(v.text))
	}
	from.values = nil
	for _, source := range g.sources.values {
		from.values = append(from.values, slices.DeleteFunc(slices.Clone(source), hasChanged))
	}
	return from
}

// isAbsolute reports whether the text of a glob is an absolute path, or one from the home folder.
func isAbsolute(text string) bool { return filepath.IsAbs(text) || startsAtHome(text) }

// keepPatternsOf adds all that the settings of the start hid, protected and excepted. What their values
// mean depends on the files, which commands may have changed since.
func (l *loader) keepPatternsOf(start *Config) {
	now, then := &l.policy, &start.policy
	for list, before := range map[*[]string][]string{
		&now.Secret.Match: then.Secret.Match, &now.Secret.Except: then.Secret.Except,
		&now.Protected.Match: then.Protected.Match, &now.Protected.Except: then.Protected.Except,
		&now.Deny: then.Deny, &now.ProtectedPaths: then.ProtectedPaths, &l.UseSecret: start.UseSecret,
	} {
		for _, item := range before {
			*list = appendNew(*list, item)
		}
	}
}
