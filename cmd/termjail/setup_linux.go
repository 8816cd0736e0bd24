package main

import (
	"errors"

	"github.com/termjail/termjail/internal/base/rootcopy"
	"github.com/termjail/termjail/internal/install/setup"
)

func installSetup() int {
	ctx, stop := untilStopped()
	defer stop()
	switch changed, err := setup.Install(ctx); {
	case errors.Is(err, setup.ErrNotRoot):
		return failf(exitFailure, "%v; run %s", err, rootcopy.SetupCommand())
	case err != nil:
		return failf(exitFailure, "nothing was set up: %v", err)
	case !changed:
		return printOut("This version of termjail is set up already.\n")
	}
	return printOut("Installed " + rootcopy.Path + " and " + setup.ProfilePath + ".\n" +
		`Next, run "termjail doctor" without sudo, and restart your MCP host.` + "\n")
}

func removeSetup() int {
	ctx, stop := untilStopped()
	defer stop()
	switch changed, err := setup.Remove(ctx); {
	case errors.Is(err, setup.ErrNotRoot):
		return failf(exitFailure, "%v; run %s --remove", err, rootcopy.SetupCommand())
	case err != nil:
		return failf(exitFailure, "%v", err)
	case !changed:
		return printOut("Nothing was set up.\n")
	}
	return printOut("Removed " + rootcopy.Path + " and " + setup.ProfilePath + ".\n")
}
