package main

// This file has what the commands history and undo share.

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/undo"
	"github.com/termjail/termjail/internal/workspace"
	"github.com/termjail/termjail/jail"
)

// A journalAction does the work of history or undo, on the steps and paths that o selects.
type journalAction func(ctx context.Context, j *undo.Journal, o undo.Options, show showFunc) error

// A showFunc prints a line, and reports whether more can be printed.
type showFunc func(line string) bool

// withJournal reads the arguments, opens the workspace's undo journal and runs an action on it.
// It returns the exit status.
func withJournal(args []string, action journalAction) int {
	cfg, options, err := readJournalArgs(args)
	if err != nil {
		return failf(exitUsage, "%v", err)
	}
	return runOnJournal(cfg, options, action)
}

func readJournalArgs(args []string) (*config.Config, undo.Options, error) {
	options, flags, err := readSelection(args)
	if err != nil {
		return nil, options, err
	}
	cfg, err := config.LoadHere(flags)
	return cfg, options, err
}

func runOnJournal(cfg *config.Config, options undo.Options, action journalAction) int {
	if cfg.UndoOff != "" {
		return failf(exitFailure, "no changes are recorded, because %s", cfg.UndoOff)
	}

	ctx, stop := untilStopped()
	defer stop()
	policy, err := cfg.Policy(ctx)
	if err != nil {
		return failf(exitFailure, "%v", err)
	}
	j, err := openJournal(cfg, policy)
	if err != nil {
		return failf(exitFailure, "%v", err)
	}
	defer j.Close()
	if !j.UseExistingStore() {
		return failf(exitFailure, "no change has been recorded in %s; run this in the workspace, or give --workspace",
			cfg.Workspace[0])
	}

	out := bufio.NewWriter(os.Stdout)
	s := styleFor(os.Stdout)
	err = action(ctx, j, options, func(line string) bool {
		_, err := out.WriteString(s.diffLine(line) + "\n")
		return err == nil
	})
	if err := errors.Join(err, out.Flush()); err != nil {
		return failf(exitFailure, "%v", err)
	}
	return 0
}

// readSelection takes the id, --since and --path out of the arguments, and returns the other flags.
func readSelection(args []string) (o undo.Options, flags []string, err error) {
	args, since, sinceErr := takeValues(args, "--since")
	args, paths, pathErr := takeValues(args, "--path")
	if err := cmp.Or(sinceErr, pathErr); err != nil {
		return o, nil, err
	}
	ids, flags := splitOperands(args)
	if len(ids)+len(since) > 1 {
		return o, nil, errors.New("give one id, by itself or after --since; files go after --path")
	}
	// Each list has at most one item.
	o = undo.Options{ID: strings.Join(ids, ""), Since: strings.Join(since, ""), ByUser: true}
	for _, path := range paths {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return o, nil, err
		}
		o.Paths = append(o.Paths, absolute)
	}
	return o, flags, nil
}

// openJournal opens the undo journal for a command that the user has typed.
func openJournal(cfg *config.Config, policy jail.Policy) (*undo.Journal, error) {
	files, err := workspace.Open(policy)
	if err != nil {
		return nil, err
	}
	settings := undo.SettingsOf(cfg, policy)
	settings.ByUser = true
	return undo.Open(settings, files), nil
}
