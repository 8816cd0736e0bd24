package dialog

import (
	"context"
	"errors"
	"fmt"
	"html"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

func find(isTrusted func(string) bool) *Desktop {
	const path = "/usr/bin/zenity"
	if _, err := os.Stat(path); err != nil || os.Getenv("DISPLAY") == "" || !isTrusted(path) {
		return nil
	}
	return &Desktop{show: func(ctx context.Context, q Question) (Choice, error) {
		text := strings.ReplaceAll(html.EscapeString(q.Text), `\`, `\\`)
		cmd := exec.CommandContext(ctx, path, "--question", "--switch", "--no-wrap", "--title="+q.Title,
			`--text=<span font="monospace 10">`+text+"</span>")
		for _, choice := range q.choices() {
			cmd.Args = append(cmd.Args, "--extra-button="+labels[choice])
		}
		cmd.Dir = "/"
		cmd.Env = []string{"LC_ALL=C.UTF-8", "ZENITY_ESC=10", "ZENITY_EXTRA=10",
			"DISPLAY=" + os.Getenv("DISPLAY"), "XAUTHORITY=" + os.Getenv("XAUTHORITY")}
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
		out, err := cmd.Output()
		exit, ok := errors.AsType[*exec.ExitError](err)
		if ok && exit.ExitCode() == 10 && len(out) == 0 {
			return Dismissed, nil
		}
		for _, choice := range q.choices() {
			if ok && exit.ExitCode() == 10 && string(out) == labels[choice]+"\n" {
				return choice, nil
			}
		}
		return Dismissed, fmt.Errorf("zenity gave no answer: %w", err)
	}}
}
