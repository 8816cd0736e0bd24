package main

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/network/proxy"
)

const allowHelp = `Give the commands and file tools of a workspace more, until you take it back. A
running server has it from its next call, and its jobs go on as they were. Run
it in the workspace, or give --workspace.

  termjail allow example.com         a host, on ports 80 and 443
  termjail allow '*.example.com'     its subdomains
  termjail allow --allow-port 5432   a port of this machine
  termjail allow --publish 5173      a port of the jail, for your browser
  termjail allow --allow-read DIR    more to read (or --allow-write)
  termjail allow --use-secret .env   a secret file, for commands alone
  termjail allow --reveal .env       a file that is not secret after all
  termjail allow --unprotect GLOB    files that are not protected after all
  termjail allow --remove ...        take back any of these
  termjail allow                     list them (also --list)

It takes no other flag of the server's but --allow-domain and --config.
`

// allow adds or removes grants for a workspace, and then lists them all.
func allow(args []string) int {
	args, isRemoval := takeSwitch(args, "--remove")
	args, _ = takeSwitch(args, "--list") // the list is printed anyway
	grants, flags, err := parseGrants(args)
	if err != nil {
		return failf(exitUsage, "%v", err)
	}
	if isRemoval && len(grants) == 0 {
		return failf(exitUsage, "name what to take back, as in: termjail allow --remove example.com")
	}
	cfg, err := config.LoadHere(flags)
	if err != nil {
		return failf(exitUsage, "%v", err)
	}
	change := addGrants
	if isRemoval {
		change = removeGrants
	}
	if status := change(cfg, grants); status != 0 {
		return status
	}
	return listGrants(cfg.WithCurrentGrants())
}

// parseGrants takes the domains before the first flag for values of --allow-domain.
func parseGrants(args []string) (grants []config.Grant, flags []string, _ error) {
	domains, flags := splitOperands(args)
	for _, domain := range domains {
		rule, err := proxy.ParseRule(domain)
		if err != nil {
			return nil, nil, fmt.Errorf("%.100q: %w", domain, err)
		}
		grants = append(grants, config.Grant{Setting: "allow-domain", Value: rule.String()})
	}
	more, flags, err := config.SplitGrants(flags)
	return slices.Concat(grants, more), flags, err
}

// addGrants stores nothing unless every grant passes its checks.
func addGrants(cfg *config.Config, grants []config.Grant) (status int) {
	if len(grants) == 0 {
		return 0
	}
	checked, err := cfg.CheckGrants(grants...)
	if err != nil {
		return failf(exitUsage, "%v", err)
	}
	for _, g := range checked {
		if err := cfg.Allow(g); err != nil {
			return failf(exitFailure, "%s: %v", g, err)
		}
	}
	return 0
}

// removeGrants goes on after a failure, so that a mistake in one grant leaves no other in force.
func removeGrants(cfg *config.Config, grants []config.Grant) (status int) {
	for _, g := range grants {
		err := cfg.Revoke(g)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			status = failf(exitFailure, `%s was not added for %s; "termjail allow" lists what was`, g, cfg.Workspace[0])
		case err != nil:
			status = failf(exitFailure, "%v", err)
		}
	}
	return status
}

func listGrants(cfg *config.Config) int {
	for _, notice := range cfg.GrantNotices {
		say(notice)
	}
	workspace := oneLine(cfg.Workspace[0])
	var list strings.Builder
	if grants := cfg.StoredGrants(); len(grants) > 0 {
		list.WriteString("Granted in " + workspace + ":\n")
		for _, g := range grants {
			list.WriteString("  " + g.String() + "\n")
		}
	}
	if rules := cfg.Gateway.Grants.List(); len(rules) > 0 {
		list.WriteString("Commands in " + workspace + " can reach:\n")
		for _, rule := range rules {
			list.WriteString("  " + rule.String() + "\n")
		}
	}
	if list.Len() == 0 {
		return printOut("Nothing has been added for " + workspace + ".\n")
	}
	return printOut(list.String())
}
