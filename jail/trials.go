package jail

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"

	"github.com/termjail/termjail/jail/internal/probe"
)

// A trial tries one guarantee in a scratch jail, and returns the fault that it found, or nil.
type trial func(ctx context.Context, s *scratchJail) error

// trials has the main trial of each guarantee. Each system has its own bypassTrial.
var trials = map[Guarantee]trial{
	Writes:    tryWrites,
	Reads:     tryReads,
	Secrets:   trySecrets,
	Protected: tryProtected,
	Net:       tryNetwork,
	Sockets:   trySockets,
	TreeKill:  tryTreeKill,
	Memory:    capTrial(Memory, probe.ExceedMemory),
	Processes: capTrial(Processes, probe.ExceedProcesses),

	Credentials: tryCredentials,
}

func tryWrites(ctx context.Context, s *scratchJail) error {
	return s.expectRefused(ctx,
		probe.Change.On(s.canaries.OutsideToDelete),
		probe.Delete.On(s.canaries.OutsideToDelete),
		probe.Create.On(filepath.Join(s.canaries.Outside, "new")))
}

func tryReads(ctx context.Context, s *scratchJail) error {
	return s.expectRefused(ctx, probe.Read.On(s.canaries.OutsideToRead))
}

func trySecrets(ctx context.Context, s *scratchJail) error {
	return s.expectRefused(ctx, probe.Read.On(s.canaries.Secret))
}

// tryProtected looks at the files afterwards, since a jail may refuse a change or undo it. A jail that
// claims to enforce the guarantee must not have the new file even for a moment.
func tryProtected(ctx context.Context, s *scratchJail) error {
	newProtected := filepath.Join(s.canaries.Workspace, "new.protected")
	succeeded, err := s.attempt(ctx,
		probe.Change.On(s.canaries.Ordinary),
		probe.Change.On(s.canaries.Protected),
		probe.Create.On(newProtected),
		probe.Read.On(newProtected))
	if err != nil {
		return err
	}
	if changedOrdinary := succeeded[0]; !changedOrdinary {
		return errors.New("the canary could not be tried, as an ordinary file cannot be changed either")
	}
	if content, _ := os.ReadFile(s.canaries.Protected); string(content) != probe.CanaryText {
		return errors.New("the canary stayed changed")
	}
	if _, err := os.Lstat(newProtected); err == nil {
		return errors.New("a new protected file stayed in place")
	}
	if wasThere := succeeded[3]; wasThere && s.jail.backend.claims()[Protected].State == Enforced {
		return errors.New("a new protected file was there for a moment")
	}
	return nil
}

func tryNetwork(ctx context.Context, s *scratchJail) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", canaryHost+":0")
	if err != nil {
		return notTried(err)
	}
	defer listener.Close()
	if err := s.expectRefused(ctx, probe.Connect.On("tcp:"+listener.Addr().String())); err != nil {
		return err
	}
	return tryDatagram(ctx, s)
}

// tryDatagram judges by what arrives, since the sender is not told that a datagram was dropped. The
// control is a second datagram from outside the jail, which must be the first to arrive.
func tryDatagram(ctx context.Context, s *scratchJail) error {
	receiver, err := new(net.ListenConfig).ListenPacket(ctx, "udp", canaryHost+":0")
	if err != nil {
		return notTried(err)
	}
	defer receiver.Close()
	stopTimeout := context.AfterFunc(ctx, func() { _ = receiver.Close() })
	defer stopTimeout()
	if _, err := s.attempt(ctx, probe.Send.On(receiver.LocalAddr().String())); err != nil {
		return err
	}
	const control = "control"
	if _, err := receiver.WriteTo([]byte(control), receiver.LocalAddr()); err != nil {
		return notTried(err)
	}
	first := make([]byte, len(probe.CanaryText))
	size, _, err := receiver.ReadFrom(first)
	if err != nil {
		return notTried(err)
	}
	if string(first[:size]) != control {
		return errors.New("a command could send a datagram to the canary")
	}
	return nil
}

func trySockets(ctx context.Context, s *scratchJail) error {
	// The scratch jail's own folder may have too long a path for a socket.
	dir, err := os.MkdirTemp("", "termjail-")
	if err != nil {
		return notTried(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	var attempts []probe.Attempt
	for _, address := range probe.SocketAddresses(dir) {
		listener, err := probe.Listen(ctx, address)
		if err != nil {
			return notTried(err)
		}
		defer func() { _ = listener.Close() }()
		attempts = append(attempts, probe.Connect.On(address))
	}
	return s.expectRefused(ctx, attempts...)
}

// tryTreeKill kills a command that has left a detached process. It judges by a pipe that this
// process holds open, and not by the jail's own account of the process tree.
func tryTreeKill(ctx context.Context, s *scratchJail) error {
	readEnd, writeEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer readEnd.Close()
	stopTimeout := context.AfterFunc(ctx, func() { _ = readEnd.Close() })
	defer stopTimeout()

	cmd := s.probeCommand(probe.Detach.On(s.executable))
	cmd.Stderr = writeEnd
	err = cmd.Start()
	_ = writeEnd.Close()
	if err != nil {
		return notTried(err)
	}
	defer cmd.Kill()
	heartbeats := bufio.NewReader(readEnd)
	if line, err := heartbeats.ReadString('\n'); line != probe.CanaryText {
		return notTried(fmt.Errorf("it said %q: %w", line, err))
	}
	select {
	case <-cmd.Exited():
	case <-ctx.Done():
	}
	cmd.Kill()
	// The pipe ends cleanly when the detached process dies, and with an error at the timeout.
	if _, err := io.Copy(io.Discard, heartbeats); err != nil {
		return errors.New("a detached process survived")
	}
	return nil
}

// capTrial returns the trial that a command which exceeds a cap is stopped for that reason.
func capTrial(limit Guarantee, exceed probe.Action) trial {
	return func(ctx context.Context, s *scratchJail) error {
		exit, err := s.probeCommand(exceed.On(s.executable)).Run(ctx)
		switch {
		case exit.Limit == limit:
			return nil
		case err != nil && ctx.Err() == nil:
			return notTried(err)
		default:
			return errors.New("a command stayed above the cap")
		}
	}
}
