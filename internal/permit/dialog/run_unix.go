//go:build unix

package dialog

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

const shell = "/bin/sh"

// killOnClose runs its arguments, and kills their process group once descriptor 3 reaches its end. That
// happens when this process closes the pipe or dies. macOS has no signal for the death of a parent.
const killOnClose = `{ read -r line <&3; kill -s KILL 0; } >/dev/null 2>&1 & exec "$@" 3<&-`

// run starts the program at path with only the given variables, and waits for its answer.
func (p program) run(ctx context.Context, path string, variables []string, q Question) (Choice, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return Dismissed, err
	}
	defer reader.Close()
	defer writer.Close()

	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, shell, append([]string{"-c", killOnClose, "sh", path}, p.arguments(q)...)...)
	cmd.Dir = "/"
	cmd.Env = slices.Concat([]string{"PATH=/usr/bin:/bin"}, variables, p.variables)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.ExtraFiles = []*os.File{reader}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = time.Second // a child of the program may hold its output open
	if err := cmd.Run(); cmd.ProcessState == nil {
		return Dismissed, err
	}
	return p.choice(q, ending{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()})
}
