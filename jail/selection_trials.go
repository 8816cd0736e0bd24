package jail

// This file finds the facts that selection.go chooses by. Only Windows needs them, but the code is
// portable, so that it runs in tests against a real jail.

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail/internal/probe"
)

// smokeTestTimeout bounds one smoke test, which may hang in a jail that does not suit it.
const smokeTestTimeout = 15 * time.Second

// evaluate tries the scratch jail's mechanism for policy p. It fails if that confines no writes, by
// the main trials or by extra.
func (s *scratchJail) evaluate(ctx context.Context, p *Policy, extra ...trial) (finding, error) {
	for _, t := range append([]trial{tryWorkspaceIsWritable, tryWrites}, extra...) {
		if err := s.run(ctx, t); err != nil {
			return finding{}, err
		}
	}
	found := finding{held: []Guarantee{Writes}}
	claims := s.jail.claims()
	for _, g := range Guarantees() {
		if g == Writes || !slices.Contains(p.Require, g) {
			continue
		}
		fault := errors.New(claims[g].By)
		if claims[g].State != Open {
			fault = s.run(ctx, trials[g])
		}
		if fault == nil {
			found.held = append(found.held, g)
		} else if found.whyOpen == nil {
			found.whyOpen = fmt.Errorf("the required guarantee %q is open (%w)", g, fault)
		}
	}
	for _, smokeTest := range p.Exercises {
		found.programs.add(programName(smokeTest), s.jail.smokeTest(ctx, smokeTest))
	}
	found.programs.add("a command on a terminal", s.tryTerminal(ctx))
	return found, nil
}

func tryWorkspaceIsWritable(ctx context.Context, s *scratchJail) error {
	succeeded, err := s.attempt(ctx,
		probe.Change.On(s.canaries.Ordinary),
		probe.Create.On(filepath.Join(s.canaries.Workspace, "new")))
	if err == nil && slices.Contains(succeeded, false) {
		return errors.New("a command cannot write in its workspace")
	}
	return err
}

func programName(smokeTest []string) string { return filepath.Base(smokeTest[0]) }

// smokeTest runs a program that exits with status 0 if the jail suits it.
func (j *Jail) smokeTest(ctx context.Context, args []string) error {
	_, err := j.outputOf(ctx, args)
	return err
}

// tryShell runs one of [Policy.Shells]. A program that ignores its script can exit with status 0 too.
func (j *Jail) tryShell(ctx context.Context, args []string) error {
	output, err := j.outputOf(ctx, args)
	if err == nil && strings.TrimSpace(output) == "" {
		return errors.New("runs no script")
	}
	return err
}

func (j *Jail) outputOf(ctx context.Context, args []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, smokeTestTimeout)
	defer cancel()
	var out strings.Builder
	cmd := j.Command(args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr = &out, &out
	exit, err := cmd.Run(ctx)
	return out.String(), smokeTestError(exit, out.String(), err)
}

// smokeTestError returns nil for a run that has succeeded. The error reads on from the program's name.
func smokeTestError(exit Exit, output string, err error) error {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return errTimedOut
	case err != nil:
		return fmt.Errorf("does not start (%w)", err)
	case exit.Code != 0:
		return fmt.Errorf("exits with %#x (%q)", exit.Code, firstLines(output))
	}
	return nil
}

// firstLines returns the start of a program's output. It cuts no line, so that it cuts no path either.
func firstLines(output string) string {
	const maxBytes = 400
	if len(output) > maxBytes {
		output = output[:strings.LastIndexByte(output[:maxBytes], '\n')+1]
	}
	return strings.ToValidUTF8(strings.TrimSpace(output), "?")
}

// tryTerminal is a smoke test of a command on a terminal. Windows does not document that a process can have
// both a pseudo-console and a process security environment.
func (s *scratchJail) tryTerminal(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, smokeTestTimeout)
	defer cancel()
	cmd := s.probeCommand()
	terminal, err := cmd.StartTerminal(TerminalSize{Columns: 80, Rows: 24})
	if err != nil {
		return smokeTestError(Exit{}, "", err)
	}
	defer func() { _ = terminal.Close() }()
	go func() { _, _ = io.Copy(io.Discard, terminal) }()
	stopTimeout := context.AfterFunc(ctx, cmd.Kill)
	defer stopTimeout()
	exit, err := cmd.Wait()
	return smokeTestError(exit, "", errors.Join(ctx.Err(), err))
}

// tryReachingLoopback is a smoke test for a jail that is meant to let commands reach the proxy.
func tryReachingLoopback(ctx context.Context, s *scratchJail) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return notTried(err)
	}
	defer listener.Close()
	succeeded, err := s.attempt(ctx, probe.Connect.On("tcp:"+listener.Addr().String()))
	if err == nil && !succeeded[0] {
		return errors.New("cannot be reached, and so neither can the proxy")
	}
	return err
}

// tryWorkspace chooses the shell in the real workspace, and tries to write there. That may lie on a
// drive, or in a cloud folder, where the jail works differently than in the state folder. The fault is
// for [Writes].
//
// The commands of another jail can interfere with these trials. So nothing here is done outside the
// jail, and no result leads to a weaker mechanism.
func (j *Jail) tryWorkspace(ctx context.Context) (results workspaceResults, fault error) {
	results = chooseShell(j.policy.Shells, func(smokeTest []string) error { return j.tryShell(ctx, smokeTest) })
	executable, err := probeExecutable()
	if err != nil || j.Access(executable) == AccessNone || j.backend.claims()[Writes].State == Open {
		return results, nil
	}
	for _, workspace := range paths.RealAll(j.policy.Workspace) {
		for _, dir := range []string{workspace, filepath.Dir(workspace)} {
			access := j.Access(filepath.Join(dir, trialPrefix))
			mustWork := access == AccessWrite
			// Under labels, the workspace of another jail is writable too. That is a known gap.
			mustFail := slices.Contains([]Access{AccessNone, AccessRead}, access) && j.Mode().Mechanism != Labels
			if !mustWork && !mustFail {
				continue
			}
			wrote, err := j.tryWriting(ctx, executable, dir)
			switch {
			case mustFail && wrote:
				fault = fmt.Errorf("a command could create a file in %s", dir)
			case err != nil:
				results.add("a command in the workspace", err)
			case mustWork && !wrote:
				results.add("a command", fmt.Errorf("cannot write in %s; a folder on another drive, "+
					"or outside OneDrive, may work", dir))
			}
		}
	}
	return results, fault
}

// trialPrefix starts the name of the file that exists in the workspace for a moment.
const trialPrefix = ".termjail-trial-"

// tryWriting has a command create a file in a folder, and delete it again.
func (j *Jail) tryWriting(ctx context.Context, executable, dir string) (wrote bool, err error) {
	file := filepath.Join(dir, trialPrefix+rand.Text())
	err = j.smokeTest(ctx, append([]string{executable}, probe.Args(probe.Create.On(file))...))
	// The host decides, since the jail may show a private folder in this place.
	if _, statErr := os.Lstat(file); statErr != nil {
		return false, err
	}
	return true, errors.Join(err, j.smokeTest(ctx, append([]string{executable}, probe.Args(probe.Delete.On(file))...)))
}
