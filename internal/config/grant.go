package config

// This file is how grants are added. grant_load.go puts them in force.

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/network/credential/remote"
	"github.com/termjail/termjail/internal/network/proxy"
)

// A Grant is one value that the user has added to a setting, for one workspace.
type Grant struct {
	// Setting is one of [Grantable], and Value is what would follow its flag.
	Setting, Value string
}

// String returns the grant as it is typed in a shell.
func (g Grant) String() string {
	if isFlag(g.Value) {
		return flagOf(g.Setting) + "=" + quote.DisplayCommand([]string{g.Value})
	}
	return flagOf(g.Setting) + " " + quote.DisplayCommand([]string{g.Value})
}

// flagOf returns the flag of `termjail allow` for a setting.
func flagOf(setting string) string {
	if setting == ProjectSetting {
		return ProjectFlag
	}
	return "--" + setting
}

func (g Grant) value() value {
	return value{setting: settingNamed(g.Setting), text: g.Value, origin: flagOf(g.Setting)}
}

// A grantKind says how the value of a grant is stored, and what puts it in force.
type grantKind int

const (
	notGrantable grantKind = iota
	// A pathGrant is stored as a real path, and counts only while that has no link in it.
	pathGrant
	// A globGrant is stored as a glob from the top of a granted folder, in which no link is followed.
	globGrant
	// A publishGrant is stored as one port.
	publishGrant
	// A hostGrant is stored as a rule of the gateway, which reads it at each connection.
	hostGrant
	// A gitGrant is stored as a repository or a push. The gateway reads it at each request.
	gitGrant
)

type grantable struct {
	setting string
	kind    grantKind
}

// grantables lists the settings that a grant can add to. Paths come first, as globs may name files in them.
var grantables = []grantable{
	{ProjectSetting, pathGrant},
	{"allow-read", pathGrant},
	{"allow-write", pathGrant},
	{"reveal", globGrant},
	{"use-secret", globGrant},
	{"unprotect", globGrant},
	{"publish", publishGrant},
	{remote.FetchSetting, gitGrant},
	{remote.PushSetting, gitGrant},
	{"allow-domain", hostGrant},
	{"allow-port", hostGrant},
}

// Grantable returns the names of the settings that a [Grant] can add to.
func Grantable() (settings []string) {
	for _, g := range grantables {
		settings = append(settings, g.setting)
	}
	return settings
}

func (g Grant) rank() int {
	return slices.IndexFunc(grantables, func(known grantable) bool { return known.setting == g.Setting })
}

func (g Grant) kind() grantKind {
	if i := g.rank(); i >= 0 {
		return grantables[i].kind
	}
	return notGrantable
}

// SplitGrants separates a command line into the grants that it gives, and the flags that say whose
// grants are meant. Any other flag is an error.
func SplitGrants(args []string) (grants []Grant, flags []string, _ error) {
	values, err := readFlags(args)
	if err != nil {
		return nil, nil, err
	}
	for _, v := range values {
		g := Grant{Setting: v.setting.name, Value: v.text}
		switch {
		case g.Setting == "workspace", g.Setting == "config":
			flags = append(flags, v.origin+"="+v.text)
		case g.kind() == notGrantable:
			return nil, nil, notGrantableError(g.Setting)
		default:
			grants = append(grants, g)
		}
	}
	return grants, flags, nil
}

func notGrantableError(setting string) error {
	var flags []string
	for _, g := range grantables {
		flags = append(flags, flagOf(g.setting))
	}
	return fmt.Errorf("--%s cannot be granted, so nothing was changed; give it where the server is started, "+
		"or in config.toml. These can: %s", setting, strings.Join(flags, ", "))
}

// CheckGrants holds grants to the checks that their flags get, beside the grants in force. It stores
// nothing, and returns them as [Config.Allow] takes them: with real paths, and one value in each.
func (c *Config) CheckGrants(grants ...Grant) (checked []Grant, _ error) {
	if i := slices.IndexFunc(grants, func(g Grant) bool { return g.kind() == notGrantable }); i >= 0 {
		return nil, notGrantableError(grants[i].Setting)
	}
	all := slices.Concat(c.grants.inForce, grants)
	if slices.ContainsFunc(grants, func(g Grant) bool { return g.kind() == publishGrant }) {
		// A port cannot be both published and allowed.
		for _, rule := range c.Gateway.Granted() {
			all = append(all, Grant{Setting: "allow-domain", Value: rule.String()})
		}
	}
	l, err := c.loadAgain(all)
	if err != nil {
		return nil, err
	}
	for _, g := range grants {
		stored, err := l.asStored(g)
		if err != nil {
			return nil, err
		}
		checked = append(checked, stored...)
	}
	return checked, nil
}

// Allow stores a grant from [Config.CheckGrants]. Running servers have it from their next call.
func (c *Config) Allow(g Grant) error { return c.Lasting().Add(g) }

// StoredGrants returns the grants that are stored now for this process, apart from those for hosts.
func (c *Config) StoredGrants() []Grant {
	known := c.grants.inForce
	grants := slices.Concat(c.Lasting().withoutHosts(known...), c.ThisTime().withoutHosts(known...))
	slices.SortFunc(grants, compareGrants)
	return slices.Compact(grants)
}

// asStored returns the grants that are stored for one that the user has given.
func (l *loader) asStored(g Grant) (stored []Grant, _ error) {
	v := g.value()
	texts, err := l.storedValues(g.kind(), v)
	if err != nil {
		return nil, v.wrap(err)
	}
	if g.kind() == hostGrant {
		g.Setting = "allow-domain"
	}
	for _, text := range texts {
		stored = append(stored, Grant{Setting: g.Setting, Value: text})
	}
	return stored, nil
}

func (l *loader) storedValues(kind grantKind, v value) (texts []string, err error) {
	switch kind {
	case pathGrant:
		return []string{paths.Real(l.absolute(v))}, nil
	case globGrant:
		if !isAbsolute(v.text) {
			return []string{filepath.ToSlash(v.text)}, nil
		}
		if texts, err = l.globsFor(v); err == nil && len(texts) == 0 {
			err = errors.New("that lies in neither the workspace nor a granted folder; " +
				"grant its folder too, with --allow-read or --allow-write")
		}
		return texts, err
	case gitGrant:
		return gitValues(v)
	default:
		return networkValues(v)
	}
}

// networkValues returns each of the ports or hosts that a value names.
func networkValues(v value) (texts []string, _ error) {
	var l loader
	if err := v.setting.set(&l, v); err != nil {
		return nil, err
	}
	for _, port := range l.Published {
		texts = append(texts, strconv.Itoa(int(port)))
	}
	for _, port := range l.allowPorts {
		texts = append(texts, proxy.PortRule(port).String())
	}
	for _, rule := range l.Gateway.Rules {
		texts = append(texts, rule.String())
	}
	if len(texts) == 0 {
		return nil, errors.New("that names nothing")
	}
	return texts, nil
}
