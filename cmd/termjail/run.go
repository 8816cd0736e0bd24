package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/internal/jobs/output"
	"github.com/termjail/termjail/internal/permit/approval"
	"github.com/termjail/termjail/internal/permit/question"
	"github.com/termjail/termjail/internal/record/audit"
	"github.com/termjail/termjail/internal/session"
	"github.com/termjail/termjail/internal/statedir"
	"github.com/termjail/termjail/jail"
)

const runHelp = `Run one program in the jail, on this terminal or these pipes. It starts in the
current folder if that is in the workspace. What it leaves running is killed.

The exit status is the program's, or 124 after a timeout, 125 if the jail cannot
start, 126 if the program is refused or cannot be executed, and 127 if it is not
found.
`

// The exit statuses of run, as timeout(1) has them.
const (
	exitTimedOut = 124
	exitNoJail   = 125
	exitRefused  = 126
	exitNotFound = 127
	// exitSignal is added to the number of a signal.
	exitSignal = 128
)

// maxPendingSignals is how many signals can wait to be passed on to the program.
const maxPendingSignals = 16

func run(args []string) int {
	flags, program := splitAtDashes(args)
	if len(program) == 0 {
		return failf(exitUsage, "run needs a program after --, as in: termjail run -- make test")
	}
	cfg, err := config.Load(flags)
	if err != nil {
		return failf(exitUsage, "%v", err)
	}
	for _, notice := range cfg.Notices {
		say(notice)
	}
	remindOfTakenBack(cfg.StateDir)
	release, err := statedir.Hold(cfg.StateDir, cfg.OwnWorkspace())
	defer release()
	if err != nil {
		say("the workspaces could not be recorded, so undo may need --workspace: " + oneLine(err.Error()))
	}
	survivePipeErrors()
	signals := make(chan os.Signal, maxPendingSignals)
	signal.Notify(signals, withoutIgnored(forwardedSignals)...)

	streams := newStreams()
	cfg.Terminal = streams.givesTerminal()
	r := &runner{
		cfg:     cfg,
		session: session.NewForUser(cfg, startDir(cfg.Workspace), streams.terminals),
		program: program,
		streams: streams,
		signals: signals,
	}
	return r.runAudited()
}

// startDir returns the current folder if it is in a workspace, and otherwise the first workspace.
func startDir(workspaces []string) string {
	current, err := os.Getwd()
	if err != nil {
		return workspaces[0]
	}
	current = paths.Real(current)
	for _, workspace := range workspaces {
		if rest, err := filepath.Rel(workspace, current); err == nil && filepath.IsLocal(rest) {
			return current
		}
	}
	return workspaces[0]
}

// A runner takes the program of `termjail run` through a session, on the user's own streams.
type runner struct {
	cfg     *config.Config
	session *session.Session
	// program is the words after --.
	program []string
	streams *streams
	signals <-chan os.Signal
	// blocked is set if the program was not let run, as opposed to having failed to start.
	blocked bool
}

// runAudited runs the program between two records in the audit log, and returns the exit status. The
// program's output is not recorded, as it is the user's to see.
func (r *runner) runAudited() int {
	log, err := audit.Open(r.cfg.LogDir, audit.Field{Name: "workspace", Value: r.cfg.Workspace[0]})
	if err != nil {
		return failf(exitNoJail, "%v", err)
	}
	record, err := log.Begin("run", []audit.Field{
		{Name: "command", Value: quote.DisplayCommand(r.program)},
		{Name: "cwd", Value: r.session.Cwd()},
	})
	if err != nil {
		return failf(exitNoJail, "%v", err)
	}
	r.session.Audit = log

	status := r.run()
	if err := r.session.StopCommands(); err != nil {
		say("closing the jail: " + oneLine(err.Error()))
	}
	r.session.Close()

	outcome := "ok"
	if r.blocked {
		outcome = "blocked"
	}
	endErr := record.End(outcome, audit.Field{Name: "exit_code", Value: strconv.Itoa(status)})
	if err := errors.Join(endErr, log.Close()); err != nil {
		say("the audit log lacks the result: " + oneLine(err.Error()))
	}
	return status
}

// run returns the exit status of termjail.
func (r *runner) run() int {
	cmd, execution, failure := r.start()
	if execution == nil {
		return failure
	}
	timeoutNote := r.supervise(cmd)
	cmd.Kill() // what the program has left running
	exit, err := cmd.Wait()
	r.streams.finish()
	execution.End()

	notices := cmd.Notices()
	for _, change := range execution.Jail.Explainer().Held(notices) {
		if err := r.session.Audit.Held(change.ID, change.InDoubt, change.Paths); err != nil {
			say("the audit log lacks a held change: " + oneLine(err.Error()))
		}
	}
	notes := execution.Explain(explain.Run{
		Command: strings.Join(cmd.Args, " "),
		Dir:     cmd.Dir,
		Stderr:  output.Clean(r.streams.stderrTail),
		Exit:    exit,
		Notices: notices,
	})
	for _, note := range notes {
		say(note)
	}
	status := r.exitStatus(exit, err, timeoutNote)
	for _, note := range explain.Changes(execution.Changes(context.Background())) {
		say(oneLine(note))
	}
	return status
}

// start starts the program. If it cannot, it says why, and returns no execution but an exit status.
func (r *runner) start() (cmd *jail.Cmd, execution *session.Execution, failure int) {
	ctx, stop := untilStopped()
	defer stop()
	j, err := r.session.JailOrRefusal(ctx)
	if err != nil {
		return nil, nil, r.notLetRun(exitNoJail, err)
	}
	if j.Refusal != nil {
		r.blocked = true
		say(explain.CannotRunCommands(j.Refusal))
		return nil, nil, exitNoJail
	}
	if mode := j.Mode(); mode.Mechanism == jail.Labels {
		say(explain.UsesLabels(mode))
	}
	command := session.Command{Argv: r.program}
	if name := os.Getenv("TERM"); name != "" && len(r.streams.terminals) > 0 && !r.cfg.Terminal {
		// The policy passes TERM on only if both stdin and stdout are terminals.
		command.Env = []string{"TERM=" + name}
	}
	launch := r.session.NewLaunch(command, r.approve)
	execution, err = r.session.Start(ctx, launch, func(built *jail.Cmd, e *session.Execution) error {
		for _, note := range e.TakeNotes() {
			say(oneLine(note))
		}
		cmd = built
		return r.streams.start(cmd)
	})
	switch {
	case err == nil:
		return cmd, execution, 0
	case cmd == nil:
		return nil, nil, r.notLetRun(exitRefused, err)
	default:
		return nil, nil, notStarted(err, cmd, j.Explainer())
	}
}

// approve is the [session.Approver] of a run. It asks no question: the user must have given
// `termjail approve` for an earlier try of the same run.
func (r *runner) approve(_ context.Context, shown, dir string) error {
	request := approval.NewRequest(shown, dir, "run", strings.Join(r.program, "\x00"))
	if question.IsApproved(r.cfg, request) {
		return nil
	}
	return session.BlockedError(explain.Unapproved(question.SubmitRun(r.cfg, request)))
}

// notLetRun says why the session did not get as far as starting the program. It returns status, unless
// the reason is a signal.
func (r *runner) notLetRun(status int, err error) int {
	r.blocked = true
	if errors.Is(err, session.ErrCancelled) {
		return exitSignal + int(r.stopSignal())
	}
	if startErr, ok := errors.AsType[*session.JailStartError](err); ok {
		return failf(status, "the jail cannot start: %v", startErr.Cause)
	}
	return failf(status, "%v", err)
}

// stopSignal returns the signal that has cancelled the start. Others, such as SIGWINCH, may be ahead of it.
func (r *runner) stopSignal() syscall.Signal {
	for {
		if sig := <-r.signals; slices.Contains(stopSignals, sig) {
			number, _ := sig.(syscall.Signal)
			return number
		}
	}
}

// notStarted says why the jail could not start cmd, and returns the exit status.
func notStarted(err error, cmd *jail.Cmd, explainer *explain.Explainer) int {
	program := quote.Display(cmd.Args[0])
	switch {
	case errors.Is(err, jail.ErrNotExecutable):
		hint := cmp.Or(startHint(cmd, explainer), "Check that it is a program, with permission to execute.")
		return failf(exitRefused, "%s cannot be executed in the jail. %s", program, hint)
	case errors.Is(err, jail.ErrNotFound):
		hint := cmp.Or(startHint(cmd, explainer), "Check its name, and that it is on the PATH.")
		return failf(exitNotFound, "%s is not found in the jail. %s", program, hint)
	default:
		return failf(exitNoJail, "%s cannot start: %v", program, err)
	}
}

// startHint returns particular advice on a program that is not found or cannot be executed, or "".
func startHint(cmd *jail.Cmd, explainer *explain.Explainer) string {
	program := cmd.Args[0]
	path := program
	if filepath.Base(path) != path && !filepath.IsAbs(path) {
		path = filepath.Join(cmd.Dir, path)
	}
	// If the program is there outside the jail, the jail is the reason.
	if path, err := exec.LookPath(path); err == nil {
		const forWriting = false
		return explainer.Denied(path, forWriting)
	}
	if !strings.Contains(program, " ") {
		return ""
	}
	shell := "sh -c "
	if runtime.GOOS == "windows" {
		shell = "powershell -Command "
	}
	return "For a command line, use: termjail run -- " + shell + quote.Display(program)
}

// supervise passes signals on until the program exits. If its time runs out
// first, it returns the note that says so.
func (r *runner) supervise(cmd *jail.Cmd) (timeoutNote string) {
	// The default timeout is for an assistant's calls. A run has only one that the user has given.
	timeout, describe := r.cfg.MaxTimeout, explain.HitMaxTimeout
	if r.cfg.TimeoutGiven && r.cfg.Timeout != timeout {
		timeout, describe = r.cfg.Timeout, explain.TimedOut
	}
	var timedOut <-chan time.Time
	if timeout > 0 {
		timedOut = time.After(timeout)
	}
	for {
		select {
		case <-cmd.Exited():
			return ""
		case <-timedOut:
			return describe(timeout)
		case sig := <-r.signals:
			if cmd.Signal(sig) != nil {
				cmd.Kill()
			}
		}
	}
}

// exitStatus returns termjail's status for a program that has ended, and says why if it is not
// simply the program's.
func (r *runner) exitStatus(exit jail.Exit, jailErr error, timeoutNote string) int {
	if jailErr != nil {
		return failf(exitNoJail, "the jail failed: %v", jailErr)
	}
	if timeoutNote != "" {
		say(timeoutNote)
		return exitTimedOut
	}
	if err := r.streams.writeError(); err != nil {
		return failf(max(exit.Code, exitFailure), "output was lost: %v", err)
	}
	return exit.Code
}
