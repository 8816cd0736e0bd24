package gitroute

// This file carries git's ssh transport. The server runs the user's ssh, with arguments of its own making.

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/internal/network/credential/forward"
	"github.com/termjail/termjail/internal/network/credential/remote"
	"github.com/termjail/termjail/internal/network/credential/stub"
)

const (
	// These are the services of Git LFS. It tries the first, and without that uses the second.
	lfsTransferService = "git-lfs-transfer"
	lfsLoginService    = "git-lfs-authenticate"

	// sshFailure is the status with which ssh says that it has failed itself.
	sshFailure = 255
	// sshTimeout is how long ssh has until the server's first byte. An agent may be waiting for a person.
	sshTimeout = 15 * time.Second
)

// sshOptions keep ssh from asking anything, from giving the other side more than the streams, and from leaving
// a shared connection behind.
var sshOptions = []string{
	"-a", "-x", "-T", "-oBatchMode=yes", "-oConnectTimeout=10", "-oClearAllForwardings=yes",
	"-oPermitLocalCommand=no", "-oControlMaster=no", "-oSendEnv=GIT_PROTOCOL",
}

// parseSSHCall reads the arguments that git and Git LFS give to ssh. They end with the login and the command.
// Of the options before those, only the port counts.
func parseSSHCall(args []string) (_ remote.Remote, service string, _ error) {
	refusal := forward.Fail("With the user's ssh keys, git can only fetch and push. " +
		"Ask the user to run this command in a terminal of their own.")
	if len(args) < 2 {
		return remote.Remote{}, "", refusal
	}
	options, login, command := args[:len(args)-2], args[len(args)-2], args[len(args)-1]
	port := ""
	if i := slices.Index(options, "-p"); i >= 0 && i+1 < len(options) {
		port = options[i+1]
	}
	service, path, _ := strings.Cut(command, " ")
	switch service {
	case fetchService, pushService:
	case lfsTransferService, lfsLoginService:
		path = strings.TrimSuffix(strings.TrimSuffix(path, " "+download), " "+upload)
	default:
		return remote.Remote{}, "", refusal
	}
	wanted, err := remote.OverSSH(login, port, strings.Trim(path, "'"))
	if err != nil {
		return remote.Remote{}, "", forward.Fail("Git's remote cannot be used from the jail: " + err.Error() + ".")
	}
	return wanted, service, nil
}

// ServeSSH answers a call of the stub for ssh.
func (r *Route) ServeSSH(ctx context.Context, call stub.Call) (status byte) {
	status, err := r.serveSSH(ctx, call)
	if err != nil {
		fmt.Fprintln(call.Stderr, r.Outside.Report(err))
		return sshFailure
	}
	return status
}

func (r *Route) serveSSH(ctx context.Context, call stub.Call) (status byte, _ error) {
	wanted, service, err := parseSSHCall(call.Args)
	switch {
	case err != nil:
		return 0, err
	case service == lfsTransferService:
		return 1, nil
	case service == lfsLoginService:
		return 0, r.nameOwnLFSServer(call.Stdout, wanted)
	}
	granted, err := r.permit(wanted, service)
	if err == nil {
		err = r.Outside.Record(forward.Use{Credential: gitCredential, To: granted.String(), Service: service}, nil)
	}
	if err != nil {
		return 0, err
	}
	run := sshRun{to: granted, command: service + " '" + granted.Path + "'", stdout: call.Stdout, stderr: call.Stderr}
	if service == pushService {
		return r.pushOverSSH(ctx, run, call)
	}
	run.wantsVersion2 = call.Protocol == "version=2"
	run.feed = func(stdin io.Writer) { _, _ = io.Copy(stdin, call.Stdin) } // ssh reports a failure
	return r.runSSH(ctx, run)
}

// pushOverSSH passes git's input on only once its list of updates has been judged. After a refusal, the server
// is told that there is nothing to push.
func (r *Route) pushOverSSH(ctx context.Context, run sshRun, call stub.Call) (status byte, _ error) {
	// refused is closed if the push is refused, and answered when git has been told and has sent the rest.
	refused, answered := make(chan struct{}), make(chan struct{})
	run.feed = func(stdin io.Writer) {
		p, err := readPush(call.Stdin)
		if errors.Is(err, errMalformedPush) {
			fmt.Fprintln(call.Stderr, r.Outside.Report(unreadPush(err)))
		}
		if err != nil || len(p.updates) == 0 {
			_, _ = io.WriteString(stdin, flushPacket)
			return
		}
		if err := r.permitPush(run.to, p); err != nil {
			close(refused)
			defer close(answered)
			_, _ = io.WriteString(stdin, flushPacket)
			_, _ = io.WriteString(call.Stdout, p.refusal(r.Outside.Report(err)))
			_, _ = io.Copy(io.Discard, call.Stdin)
			return
		}
		_, _ = io.Copy(stdin, io.MultiReader(bytes.NewReader(p.raw), call.Stdin)) // ssh reports a failure
	}
	status, err := r.runSSH(ctx, run)
	select {
	case <-refused:
		<-answered
		return 0, nil
	default:
		return status, err
	}
}

// An sshRun is one command for a repository's server.
type sshRun struct {
	to            remote.Remote
	command       string
	wantsVersion2 bool
	// feed, if set, writes the command's input. It is not waited for.
	feed           func(stdin io.Writer)
	stdout, stderr io.Writer
}

// runSSH returns the status of the command, or an error if ssh has failed itself.
func (r *Route) runSSH(ctx context.Context, run sshRun) (status byte, _ error) {
	user, err := r.Outside.User(ctx)
	if err != nil {
		return 0, err
	}
	if err := checkNotOwnFolder(ctx, user, run.to); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	cmd, err := sshCommand(ctx, user, run.to, sshOptions, run.command)
	if err != nil {
		return 0, forward.Fail("The user's ssh is not run for "+run.to.String()+": "+err.Error()+".",
			"Ask the user to run this git command in a terminal of their own.")
	}
	if run.wantsVersion2 {
		cmd.Env = append(cmd.Env, "GIT_PROTOCOL=version=2")
	}
	silence := time.AfterFunc(sshTimeout, func() { cancel(context.DeadlineExceeded) })
	defer silence.Stop()
	var messages hostenv.OutputTail
	cmd.Stderr = &messages
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return 0, err
	}
	go func() {
		defer func() { _ = stdin.Close() }()
		if run.feed != nil {
			run.feed(stdin)
		}
	}()

	err = runToEnd(ctx, cmd, timerStopper{run.stdout, silence})
	exited, hasExited := errors.AsType[*exec.ExitError](err)
	switch {
	case errors.Is(context.Cause(ctx), context.DeadlineExceeded):
		return 0, sshError(run.to, fmt.Sprintf("there was no answer within %.0f seconds", sshTimeout.Seconds()))
	case ctx.Err() != nil:
		return 0, ctx.Err()
	case err != nil && !hasExited:
		return 0, sshError(run.to, err.Error())
	case hasExited && exited.ExitCode() == sshFailure:
		return 0, sshError(run.to, messages.String())
	}
	if text := messages.String(); text != "" {
		fmt.Fprintln(run.stderr, r.Outside.Blank(text))
	}
	return byte(cmd.ProcessState.ExitCode()), nil
}

// runToEnd passes on all of a program's output. [exec.Cmd.Run] would drop what is still unread shortly after the
// program has ended.
func runToEnd(ctx context.Context, cmd *exec.Cmd, stdout io.Writer) error {
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { _ = output.Close() })
	defer stop()
	_, _ = io.Copy(stdout, output) // ctx ends if git has gone
	// A program that ssh has left running may still have its stderr.
	if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
		return err
	}
	return nil
}

func sshError(to remote.Remote, cause string) error {
	const maxCauseBytes = 300
	return forward.Fail("The user's ssh has failed for "+to.String()+": "+quote.Short(cause, maxCauseBytes)+".",
		"It runs outside the jail, and cannot ask for a passphrase or about an unknown host. Unless the server is "+
			"out of reach, ask the user to run ssh-add if their key is locked, and git fetch once in a terminal of "+
			"their own. Then try again.")
}

// sshCommand returns the ssh that the user's git would run for a repository.
func sshCommand(
	ctx context.Context, user *hostenv.User, to remote.Remote, options []string, command ...string,
) (*exec.Cmd, error) {
	if err := user.CheckSSHSettings(); err != nil {
		return nil, err
	}
	args := slices.Clone(options)
	if to.Target.Port != 0 {
		args = append(args, "-p", strconv.Itoa(int(to.Target.Port)))
	}
	args = slices.Concat(args, []string{to.Login()}, command)
	if script := cmp.Or(user.Variable("GIT_SSH_COMMAND"), user.GitSetting("core.sshcommand")); script != "" {
		return user.Script(ctx, script, args...)
	}
	return user.Command(ctx, cmp.Or(user.Variable("GIT_SSH"), "ssh"), args...)
}

// A timerStopper stops a timer at the first write.
type timerStopper struct {
	io.Writer
	timer *time.Timer
}

func (w timerStopper) Write(p []byte) (int, error) {
	w.timer.Stop()
	return w.Writer.Write(p)
}
