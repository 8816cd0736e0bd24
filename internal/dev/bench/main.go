//go:build linux

// Bench measures termjail beside a bare shell, bubblewrap, ripgrep and two other
// MCP terminal servers, and prints the figures as Markdown tables.
//
//	go run ./internal/dev/bench [-rows echo,start,...] [-peers=false]
//
// The subjects of a table take turns, in a new order each round, so that a busy
// machine slows them all alike. Read the ratios rather than the times.
//
// To add a measurement, add it to the list below. Most are a call of bench.compare.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

const (
	// defaultTimeout bounds a server's start, its exit, and most calls.
	defaultTimeout = 30 * time.Second
	// longTimeout bounds a call that waits for a build or a large snapshot.
	longTimeout = 10 * time.Minute
)

// A measurement makes one table. The flag -rows chooses measurements by name.
type measurement struct {
	name string
	run  func(*bench, context.Context) (*table, error)
}

// measurements is in the order of a full run.
var measurements = []measurement{
	{"echo", (*bench).echo},
	{"echo-sh", (*bench).echoInSh},
	{"start", (*bench).start},
	{"memory", (*bench).memory},
	{"output", (*bench).output},
	{"search", (*bench).search},
	{"snapshot-tenth", (*bench).snapshotOfATenth},
	{"snapshot", (*bench).snapshotOfFiles},
	{"snapshot-source", (*bench).snapshotOfSource},
	{"unpack", (*bench).unpack},
	{"rename", (*bench).rename},
	{"change", (*bench).change},
	{"more-output", (*bench).moreOutput},
	{"more-jobs", (*bench).moreJobs},
	{"download", (*bench).download},
	{"clone", (*bench).clone},
	{"build", (*bench).build},
	{"gate", (*bench).gate},
}

// A bench is one run of the benchmark. A measurement that needs other settings changes a copy.
type bench struct {
	// These come from the flags.
	binary, shell string
	files, rounds int
	withPeers     bool
	buildPackage  string
	taskNames     string
	idleTime      time.Duration

	// timeout bounds each call of a tool.
	timeout time.Duration
	// env adds to the variables of each program.
	env []string
	// dir is a scratch folder, which is removed at the end.
	dir string
	// peers are the other MCP servers.
	peers []server
}

func main() {
	b := &bench{timeout: defaultTimeout}
	names := flag.String("rows", allNames(), "what to measure")
	flag.StringVar(&b.binary, "binary", "", "a termjail to measure, in place of building one")
	flag.StringVar(&b.shell, "shell", "bash",
		"the shell of every subject but mcp-server-commands, which always uses /bin/sh")
	flag.IntVar(&b.files, "files", 100_000, "files in the large workspace")
	flag.IntVar(&b.rounds, "rounds", 0, "rounds for each row, in place of its own number")
	flag.BoolVar(&b.withPeers, "peers", true,
		"measure the npm servers too, installing them into the user's cache folder")
	flag.StringVar(&b.buildPackage, "build", "./cmd/termjail", "the package to compile")
	flag.StringVar(&b.taskNames, "tasks", allTasks, "what the row gate measures")
	flag.DurationVar(&b.idleTime, "idle", 30*time.Second, "how long a server is left alone before its memory is read")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := b.run(ctx, strings.Split(*names, ","))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func allNames() string {
	var names []string
	for _, m := range measurements {
		names = append(names, m.name)
	}
	return strings.Join(names, ",")
}

// run makes the named measurements, and prints each table as soon as it is complete.
func (b *bench) run(ctx context.Context, names []string) (err error) {
	var chosen []measurement
	for _, name := range names {
		i := slices.IndexFunc(measurements, func(m measurement) bool { return m.name == name })
		if i < 0 {
			return fmt.Errorf("there is no row %q; choose from %s", name, allNames())
		}
		chosen = append(chosen, measurements[i])
	}
	if b.dir, err = os.MkdirTemp("", "bench"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	if err := b.prepare(ctx); err != nil {
		return err
	}

	release, _ := os.ReadFile("/proc/sys/kernel/osrelease") // only the heading needs it
	fmt.Printf("Linux %s, %s, %d cores, uid %d, %s\n",
		strings.TrimSpace(string(release)), runtime.GOARCH, runtime.NumCPU(), os.Getuid(), b.shell)
	for _, m := range chosen {
		t, err := m.run(b, ctx)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
		t.print(os.Stdout)
	}
	return nil
}

// prepare finds the shell, builds termjail, installs the peers and makes the empty workspace.
func (b *bench) prepare(ctx context.Context) (err error) {
	if b.shell, err = exec.LookPath(b.shell); err != nil {
		return err
	}
	if b.binary == "" {
		b.binary = filepath.Join(b.dir, "termjail")
		build := exec.CommandContext(ctx, "go", "build", "-tags", "grpcnotrace", "-o", b.binary,
			"github.com/termjail/termjail/cmd/termjail")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		build.Stderr = os.Stderr
		if err := build.Run(); err != nil {
			return fmt.Errorf("building termjail: %w", err)
		}
	}
	if b.binary, err = filepath.Abs(b.binary); err != nil {
		return err
	}
	if b.withPeers {
		b.peers = []server{b.serverCommands(ctx), b.desktopCommander(ctx)}
	}
	return os.Mkdir(b.emptyWorkspace(), 0o755)
}

// withLongTimeout returns a copy of b whose calls may take longTimeout.
func (b *bench) withLongTimeout() *bench {
	long := *b
	long.timeout = longTimeout
	return &long
}

// command prepares a program that gets none of the user's variables but PATH.
func (b *bench) command(ctx context.Context, home, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = b.emptyWorkspace()
	cmd.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "SHELL=" + b.shell, "LANG=C.UTF-8"}
	cmd.Env = append(cmd.Env, b.env...)
	return cmd
}
