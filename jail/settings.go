package jail

// This file gives each internal package its own part of a Policy.

import (
	"github.com/termjail/termjail/internal/base/held"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail/internal/child"
	"github.com/termjail/termjail/jail/internal/layout"
	"github.com/termjail/termjail/jail/internal/portforward"
)

// layoutPaths returns the paths to resolve. private lists the jail's own writable folders.
func (p *Policy) layoutPaths(private ...string) layout.Paths {
	return layout.Paths{
		Workspace: p.Workspace,
		ReadOnly:  p.ReadOnly,
		Private:   private,
		Deny:      append([]string{p.StateDir}, p.Deny...),
		Write:     p.Write,
		System:    p.System,
		Read:      p.Read,
	}
}

func (p *Policy) guardDir() string { return held.GuardFolder(p.StateDir) }

// guardSettings resolves the links in ProtectedPaths as they are now.
func (p *Policy) guardSettings() layout.GuardSettings {
	return layout.GuardSettings{
		Secret:          layout.Globs(p.Secret),
		SecretByContent: layout.Globs(p.SecretByContent),
		UsableSecrets:   p.UsableSecrets,
		Placeholders:    p.Placeholders,
		Protected:       layout.Globs(p.Protected),
		ProtectedPaths:  targetsAndLinks(p.ProtectedPaths),
		StateDir:        p.guardDir(),
		GitConfig:       child.LookupEnv(p.Env, "GIT_CONFIG_SYSTEM"),
		GitIgnore:       p.GitIgnore,
	}
}

// targetsAndLinks returns what each path leads to, which need not exist, and the links on the way.
func targetsAndLinks(names []string) (all []string) {
	for _, path := range names {
		target, links, _ := paths.Follow(path)
		all = append(all, target)
		for _, link := range links {
			all = append(all, link.Path)
		}
	}
	return all
}

// forwarding returns what to forward for a jail that shares the host's loopback.
func (p *Policy) forwarding() portforward.Config {
	config := portforward.Config{Published: p.Published, Env: p.Env}
	if p.Network != NetworkOn {
		config.Gateway = p.Gateway
	}
	return config
}
