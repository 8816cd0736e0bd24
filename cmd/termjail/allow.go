package main

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/network/proxy"
	"github.com/termjail/termjail/internal/permit/access"
	"github.com/termjail/termjail/internal/permit/approval"
	"github.com/termjail/termjail/internal/permit/question"
	"github.com/termjail/termjail/internal/statedir"
)

const allowHelp = `Give the commands and file tools of a workspace more, until you take it back. A
running server has it from its next call, and its jobs go on as they were. Run
it in the workspace, or give --workspace.

  termjail allow example.com         a host, on ports 80 and 443
  termjail allow '*.example.com'     its subdomains
  termjail allow --allow-port 5432   a port of this machine
  termjail allow --publish 5173      a port of the jail, for your browser
  termjail allow --allow-read DIR    more to read (or --allow-write)
  termjail allow --add-workspace DIR another project, with its own history
  termjail allow --use-secret .env   a secret file, for commands alone
  termjail allow --reveal .env       a file that is not secret after all
  termjail allow --unprotect GLOB    files that are not protected after all
  termjail allow --git-remote URL    a repository to fetch, with your login
  termjail allow --git-push 'fix/*'  branches of those to push to
  termjail allow --remove ...        take back any of these
  termjail allow                     list them (also --list)

The list also has what you have allowed in answer to a question. A command that
may always run has an id there, for "termjail allow --remove --command ID".

It takes no other flag of the server's but --allow-domain and --config.
`

// allow adds or removes grants for a workspace, and then lists them all.
func allow(args []string) int {
	args, isRemoval := takeSwitch(args, "--remove")
	args, _ = takeSwitch(args, "--list") // the list is printed anyway
	args, commandIDs, err := takeValues(args, "--command")
	if err != nil {
		return failf(exitUsage, "%v", err)
	}
	if len(commandIDs) > 0 && !isRemoval {
		return failf(exitUsage, `--command goes with --remove; "termjail approve ID --always" adds a command`)
	}
	grants, flags, err := parseGrants(args)
	if err != nil {
		return failf(exitUsage, "%v", err)
	}
	if isRemoval && len(grants)+len(commandIDs) == 0 {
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
	status := max(change(cfg, grants), removeCommands(cfg, commandIDs))
	if status != exitUsage {
		sayWhoseGrants(cfg, flags)
	}
	if status != 0 {
		return status
	}
	return listGrants(cfg.WithCurrentGrants())
}

// sayWhoseGrants warns if the workspace that was found from the current folder may not be the one that the
// user means.
func sayWhoseGrants(cfg *config.Config, flags []string) {
	if slices.ContainsFunc(flags, func(flag string) bool { return strings.HasPrefix(flag, "--workspace=") }) {
		return
	}
	subject := "these grants are for a server whose first workspace is " + oneLine(cfg.Workspace[0])
	others := cfg.OtherWorkspaces()
	for _, other := range others {
		say(subject + ". The server of " + oneLine(other) + " works here too, and does not get them; " +
			"for its grants, add --workspace " + quote.DisplayCommand([]string{other}))
	}
	if len(others) == 0 && len(statedir.Records(cfg.StateDir)) == 0 {
		say(subject + ", and none has run there yet. If the workspace is another folder, " +
			"such as one above, give it with --workspace")
	}
}

// parseGrants takes the domains before the first flag for values of --allow-domain.
func parseGrants(args []string) (grants []config.Grant, flags []string, _ error) {
	domains, flags := splitOperands(args)
	flags, projects, err := takeValues(flags, config.ProjectFlag)
	if err != nil {
		return nil, nil, err
	}
	for _, project := range projects {
		grants = append(grants, config.Grant{Setting: config.ProjectSetting, Value: project})
	}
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
	judge := access.NewJudge(cfg.ChosenPolicy())
	for _, g := range checked {
		if g.Setting == config.ProjectSetting && paths.WithinAny(g.Value, cfg.Workspace) {
			say(oneLine(g.Value) + " is part of the workspace already")
			continue
		}
		if err := cfg.Allow(g); err != nil {
			return failf(exitFailure, "%s: %v", g, err)
		}
		if refusal := judge.Refusal(g); refusal != nil {
			say("warning: " + g.String() + " is granted, but is risky: " + refusal.Cause +
				". To take it back, run this again with --remove")
		}
	}
	if err := question.SettleGranted(cfg); err != nil {
		say("a request for this is still listed as waiting: " + err.Error())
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
			for _, workspace := range cfg.GrantedElsewhere(g) {
				say("it is granted in another workspace; to take it back there, add --workspace " +
					quote.Display(workspace))
			}
		case err != nil:
			status = failf(exitFailure, "%v", err)
		}
	}
	return status
}

// removeCommands has the user asked again about commands that could always run.
func removeCommands(cfg *config.Config, ids []string) (status int) {
	for _, id := range ids {
		err := approval.AlwaysIn(cfg.StateDir).Remove(id)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			status = failf(exitFailure, `no command has the id %.80q in %s; "termjail allow" lists them`,
				id, cfg.Workspace[0])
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
	addSection(&list, "Granted in "+workspace, cfg.StoredGrants())
	addSection(&list, "Commands in "+workspace+" can reach", cfg.Gateway.Granted())
	for _, folder := range cfg.OfRunningServers() {
		addSection(&list, "Granted to a running server in "+workspace+", until it stops", folder.List())
	}
	var commands []string
	for _, r := range approval.AlwaysIn(cfg.StateDir).List() {
		commands = append(commands, r.ID+"  in "+oneLine(r.Dir)+": "+oneLine(r.Command))
	}
	addSection(&list, "These run without a question", commands)
	if list.Len() == 0 {
		return printOut("Nothing has been added for " + workspace + ".\n")
	}
	return printOut(list.String())
}

// addSection adds a heading and its items to a list, unless there are no items.
func addSection[T any](list *strings.Builder, heading string, items []T) {
	if len(items) > 0 {
		list.WriteString(heading + ":\n")
	}
	for _, item := range items {
		fmt.Fprintf(list, "  %v\n", item)
	}
}
