//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A task is a command that is timed with the write gate and without it.
type task struct {
	// name is for the flag -tasks, and title for the table.
	name, title string
	rounds      int
	// command runs in the workspace. It may write the folder "out", which is removed after each run.
	command string
	// prepare, if set, fills a folder that the command can read as "../inputs".
	prepare func(ctx context.Context, inputs string) error
}

// gate measures what the write gate costs, in the full jail and without namespaces.
func (b *bench) gate(ctx context.Context) (*table, error) {
	settings, err := b.runScript(ctx, ".", "go env GOMODCACHE GOMOD")
	if err != nil {
		return nil, err
	}
	modules, gomod, _ := strings.Cut(strings.TrimSpace(settings), "\n")
	long := b.withLongTimeout()
	long.env = []string{"GOMODCACHE=" + modules}
	tasks := long.tasks(filepath.Dir(gomod))

	t := &table{
		title:   "The write gate, beside `--without gate` (medians)",
		columns: []string{"Full jail, without", "With", "No namespaces, without", "With"},
	}
	for name := range strings.SplitSeq(b.taskNames, ",") {
		i := slices.IndexFunc(tasks, func(w task) bool { return w.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no task %q; choose from %s", name, allTasks)
		}
		cells, err := long.compareGate(ctx, tasks[i])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		t.addRow(fmt.Sprintf("%s, %d times", tasks[i].title, cmp.Or(b.rounds, tasks[i].rounds)), cells...)
	}
	return t, nil
}

// compareGate times a task in four servers, each with a workspace of its own. For each mode it
// returns the time without the gate, and the ratio with it.
func (b *bench) compareGate(ctx context.Context, w task) (cells []string, err error) {
	dir := filepath.Join(b.dir, "gate-"+w.name)
	inputs := filepath.Join(dir, "inputs")
	if err := os.MkdirAll(inputs, 0o755); err != nil {
		return nil, err
	}
	if w.prepare != nil {
		if err := w.prepare(ctx, inputs); err != nil {
			return nil, err
		}
	}
	var open sessions
	defer open.close()
	var subjects []*subject
	// Only the full jail hides secrets, and the ABI is that of Ubuntu 24.04.
	for _, mode := range [][]string{{"--require", "secrets"}, {"--without", "namespaces", "--landlock-abi", "4"}} {
		for _, gate := range [][]string{{"--without", "gate"}, nil} {
			workspace, err := os.MkdirTemp(dir, "workspace")
			if err != nil {
				return nil, err
			}
			flags := slices.Concat(mode, gate)
			server := b.termjail(strings.Join(flags, " "), workspace, append(flags, "--allow-read", inputs)...)
			session, err := b.open(ctx, server)
			if err != nil {
				return nil, err
			}
			open = append(open, session)
			runOnce := func() (time.Duration, error) { return session.runTask(ctx, w) }
			subjects = append(subjects, &subject{name: server.name, mustSucceed: true, runOnce: runOnce})
		}
	}
	if _, err := b.compare(ctx, w.title, w.rounds, subjects); err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(subjects, 2) {
		cells = append(cells, formatTime(pair[0].median()), formatRatio(pair[1].median(), pair[0].median()))
	}
	return cells, nil
}

// runTask times one call of a task.
func (s *session) runTask(ctx context.Context, w task) (time.Duration, error) {
	if w.prepare == nil {
		return s.run(ctx, w.command, "hi")
	}
	return s.runAndRemove(ctx, w.command)
}

// runAndRemove times a command that writes the folder "out". It then removes that with another call, so that
// the next undo step starts from an empty workspace.
func (s *session) runAndRemove(ctx context.Context, command string) (time.Duration, error) {
	took, err := s.run(ctx, command+" && echo finished", "finished")
	if err == nil {
		_, err = s.run(ctx, "rm -rf out && echo removed", "removed")
	}
	return took, err
}
