package main

import (
	"context"
	"errors"
	"log/slog"
	"os"

	"github.com/termjail/termjail/internal/base/rootcopy"
	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/statedir"
	"github.com/termjail/termjail/server"
)

const serveHelp = `Serve the Model Context Protocol on stdin and stdout, until stdin closes. An MCP
host starts this command; "serve" can be left out. The log goes to stderr.
`

func serve(args []string) int {
	return serveLoaded(func() (*config.Config, error) { return config.Load(args) })
}

// serveLoaded is serve with the settings that load returns.
func serveLoaded(load func() (*config.Config, error)) int {
	ctx, stop := untilStopped()
	defer stop()
	survivePipeErrors()

	cfg, err := load()
	if err != nil {
		return failf(exitUsage, "%v", err)
	}
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: cfg.LogLevel}))
	srv, err := server.New(cfg, currentVersion(), log)
	if err != nil {
		return failf(exitUsage, "%v", err)
	}
	release, err := statedir.Hold(cfg.StateDir, cfg.OwnWorkspace())
	defer release()
	if err != nil {
		log.Warn("the list of workspaces could not be recorded; termjail undo may need --workspace", "error", err)
	}
	if rootcopy.Check() == rootcopy.Stale {
		log.Warn("termjail was set up for another version, so the jail may be weaker", "run", rootcopy.SetupCommand())
	}
	if isTerminal(os.Stdin) {
		say(`waiting for an MCP host on stdin; Ctrl-C stops it, and "termjail --help" shows what else there is`)
	}
	if err := srv.Serve(ctx, os.Stdin, os.Stdout); err != nil && !errors.Is(err, context.Canceled) {
		return failf(exitFailure, "%v", err)
	}
	return 0
}
