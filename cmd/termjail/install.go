package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/internal/install/hosts"
	"github.com/termjail/termjail/jail"
)

const installHelp = `Add termjail to the config of MCP hosts, with the flags that are given. With no
host named, it asks about those that it finds. Only the entry is changed, and the
file is backed up first. Without a terminal or --yes, every answer is no.
`

// install asks for what the arguments leave open, writes the entry to the hosts' config files, and tries it.
func install(args []string) int {
	in, flags, err := newInstaller(args)
	if err != nil {
		return failf(exitUsage, "%v", err)
	}
	cfg, err := config.LoadPortable(flags)
	if err != nil {
		return failf(exitUsage, "%v", err)
	}
	if err := in.chooseHosts(); err != nil {
		return failf(exitUsage, "%v", err)
	}
	cfg, err = in.chooseWorkspace(cfg, flags)
	if err != nil {
		return failf(exitUsage, "%v", err)
	}
	in.tell("The workspace is " + cfg.Workspace[0])
	networkFlags := in.chooseNetwork(cfg)
	program, err := in.chooseProgram(cfg.Config)
	if err != nil {
		return failf(exitFailure, "%v", err)
	}

	entry := hosts.Entry{
		Name:    in.entryName,
		Command: program,
		Args:    slices.Concat(cfg.Flags, networkFlags),
		Env:     cfg.Env,
	}
	done, status := in.apply(entry)
	if len(done) == 0 || in.dryRun {
		return status
	}

	fmt.Println()
	doctorStatus := printDiagnosis(entry.Args, doctorOptions{})
	fmt.Println()
	if err := entry.Try(in.home); err != nil {
		return failf(exitFailure, "the entry is written, but it does not start: %v", err)
	}
	if doctorStatus != 0 {
		return failf(exitFailure, "the entry is written, but it will refuse commands until the above is mended")
	}
	in.tell("The entry starts, and answers.")
	in.tellNextSteps(done)
	return status
}

// chooseHosts asks about each host that is installed, unless the arguments have named some.
func (in *installer) chooseHosts() error {
	if len(in.hosts) > 0 {
		return nil
	}
	var found []string
	for _, h := range hosts.All(in.home) {
		if !h.IsPresent() {
			continue
		}
		found = append(found, h.Name)
		if in.confirm("Add termjail to " + h.Title + "?") {
			in.hosts = append(in.hosts, h)
		}
	}
	switch {
	case len(found) == 0:
		return errors.New("no host was found; name one of " + strings.Join(hosts.Names(), ", "))
	case len(in.hosts) == 0:
		return fmt.Errorf("no host was chosen; name some of those that were found (%s), or give --yes for all",
			strings.Join(found, ", "))
	}
	return nil
}

// chooseWorkspace asks for the workspace, unless flags, from which cfg was loaded, name it. It
// returns the settings with the answer.
func (in *installer) chooseWorkspace(cfg *config.Portable, flags []string) (*config.Portable, error) {
	isNamed := slices.ContainsFunc(flags, func(flag string) bool { return strings.HasPrefix(flag, "--workspace") })
	if isNamed || len(cfg.OwnWorkspace()) != 1 {
		return cfg, nil
	}
	dir := in.ask("Which folder may the assistant change?", cfg.Workspace[0])
	if dir == cfg.Workspace[0] {
		return cfg, nil
	}
	// A pasted path may come in quotes.
	return config.LoadPortable(append(flags, "--workspace="+strings.Trim(dir, `"`)))
}

// chooseNetwork offers to open the package registries, unless the settings decide about the
// network already. It returns the flags to add.
func (in *installer) chooseNetwork(cfg *config.Portable) []string {
	mode := cfg.ExpectMode()
	if mode.Mechanism == jail.Labels {
		in.tell(explain.UsesLabels(mode))
	}
	if slices.Contains(mode.Open, jail.Net) {
		return nil
	}
	if cfg.IsNetworkChosen() {
		return nil
	}
	packages := []string{"--network", "packages"}
	question := "May commands download from package registries, such as npm's and PyPI?"
	if mode.LoopbackNeedsUpdate != "" {
		in.tell("The network is off. To open only the package registries, Windows needs update " +
			mode.LoopbackNeedsUpdate + " or a newer one.")
		return nil
	}
	if mode.NoLoopback {
		packages = append(packages, "--allow-loopback")
		question += " On Windows, that also lets them reach your own services on localhost."
	}
	// The check starts a jail, so it is skipped in a dry run, and where the answer can only be no.
	mayAgree := in.yes || in.answers != nil
	if mayAgree && !in.dryRun && !canRestrictNetwork(slices.Concat(cfg.Flags, packages)) {
		in.tell("This machine cannot open the package registries and keep the rest of the network closed, " +
			"so that is not offered.")
		return nil
	}
	// Opening the user's own services takes their own answer, and not only --yes.
	mayAsk := !mode.NoLoopback || in.answers != nil
	if mayAsk && in.confirm(question) {
		return packages
	}
	in.tell("The network is off; " + strings.Join(packages, " ") + " would open the package registries.")
	return nil
}

// canRestrictNetwork reports whether a jail with these flags gives the network guarantee here.
// If it does not, a server with --network packages refuses every command.
func canRestrictNetwork(flags []string) bool {
	cfg, err := config.Load(flags)
	if err != nil {
		return false
	}
	d, err := checkJail(context.Background(), cfg)
	return err == nil && d.Require(jail.Net) == nil
}

// chooseProgram returns the program that the entry starts. If the running one is in a bad place,
// it offers to copy it to a better one.
func (in *installer) chooseProgram(cfg *config.Config) (string, error) {
	writable := cfg.AllowWrite
	if !cfg.ReadOnly {
		writable = slices.Concat(writable, cfg.Workspace)
	}
	binary, err := hosts.FindBinary(in.home, writable)
	if err != nil {
		return "", err
	}
	if !binary.NeedsCopy {
		return binary.Path, nil
	}
	if !in.confirm("Copy termjail to " + binary.PermanentPath + ", so that this one can be moved or deleted?") {
		if binary.IsExposed {
			return "", fmt.Errorf("%s lies where commands could replace it; move it out, "+
				"or give --yes to have it copied to %s", binary.Path, binary.PermanentPath)
		}
		return binary.Path, nil
	}
	if in.dryRun {
		in.tell("termjail would be copied to " + binary.PermanentPath)
		return binary.PermanentPath, nil
	}
	if err := binary.Copy(); err != nil {
		return "", fmt.Errorf("nothing was changed, because termjail could not be copied: %w", err)
	}
	in.tell("Copied termjail to " + binary.PermanentPath)
	return binary.PermanentPath, nil
}
