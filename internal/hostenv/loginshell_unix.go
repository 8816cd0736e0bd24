//go:build unix

package hostenv

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/termjail/termjail/internal/hostenv/mirrors"
)

// loginTimeout bounds the wait for a profile that hangs.
const loginTimeout = 2 * time.Second

// loginShell returns the path of the user's shell, or "" if the machine has none.
func (a *account) loginShell() string {
	if shell := a.env["SHELL"]; filepath.IsAbs(shell) {
		return shell
	}
	if shell := shellInPasswd(); shell != "" {
		return shell
	}
	// The account belongs to a service, or is kept in a directory service such as LDAP.
	shell, _ := FindShell("")
	return shell.Path
}

// shellInPasswd returns the shell that /etc/passwd gives this user, or "" if it gives no usable one.
func shellInPasswd() string {
	const (
		uidField   = 2
		shellField = 6
		fieldCount = 7
	)
	passwd, _ := readSmall("/etc/passwd")
	for line := range strings.Lines(passwd) {
		fields := strings.Split(strings.TrimSpace(line), ":")
		if len(fields) != fieldCount || fields[uidField] != strconv.Itoa(os.Getuid()) {
			continue
		}
		shell := fields[shellField]
		if name := filepath.Base(shell); filepath.IsAbs(shell) && name != "nologin" && name != "false" {
			return shell
		}
	}
	return ""
}

// askLoginShell runs the shell outside the jail, and returns those of its variables that this package
// has a use for. The others may be secret, and must not reach the cache.
func (a *account) askLoginShell(ctx context.Context, shell string) environment {
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	// Version managers put themselves in the profiles of interactive shells. But such a profile may also
	// replace the shell with another, which then gives no answer.
	all := a.runLoginShell(ctx, shell, "-l", "-i")
	if all == nil {
		all = a.runLoginShell(ctx, shell, "-l")
	}
	wanted := slices.Concat(inheritedVariables, certificateVariables, proxyVariables, cacheVariables, keyVariables)
	wanted = slices.AppendSeq(append(wanted, mirrors.Variables...), maps.Values(placeVariables))
	for _, chain := range toolchains {
		wanted = append(wanted, chain.unix.variable)
	}
	kept := environment{}
	kept.copyFrom(all, wanted...)
	for _, name := range mirrors.Variables {
		if value, isSet := kept[name]; isSet {
			kept[name] = mirrors.WithoutSecrets(value)
		}
	}
	return kept
}

// runLoginShell returns the environment of a new shell, or nil if it gives no answer.
func (a *account) runLoginShell(ctx context.Context, shell string, options ...string) environment {
	// The inherited PATH may lead into the workspace, so the profiles get none of it.
	env := environment{"HOME": a.home, "SHELL": shell, "TERM": "dumb", "PATH": strings.Join(standardPath, ":")}
	env.copyFrom(a.env, "USER", "LOGNAME", "LANG", "ZDOTDIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME")

	reader, writer, err := os.Pipe()
	if err != nil {
		return nil
	}
	defer reader.Close()
	// The marker sets the answer apart from whatever the profiles print.
	marker := rand.Text()
	script := "echo " + marker + "; /usr/bin/env -0; echo " + marker
	cmd := exec.CommandContext(ctx, shell, append(options, "-c", script)...)
	cmd.Dir = a.home
	cmd.Env = env.list()
	cmd.Stdout = writer
	cmd.SysProcAttr = loginAttributes()
	err = cmd.Start()
	_ = writer.Close()
	if err != nil {
		return nil
	}
	defer func() {
		// Kill the process group first: until the shell is reaped, its id cannot pass to another group.
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		go func() { _ = cmd.Wait() }()
	}()
	stop := context.AfterFunc(ctx, func() { _ = reader.Close() })
	defer stop()
	return readBetweenMarkers(reader, []byte(marker+"\n"))
}

// readBetweenMarkers returns the NUL-separated variables between two markers, or nil. It does not wait
// for the end of the input, which a program that a profile left running would hold open.
func readBetweenMarkers(r io.Reader, marker []byte) environment {
	const chunkSize = 64 << 10
	var seen []byte
	chunk := make([]byte, chunkSize)
	for len(seen) < maxSmallFile {
		n, err := r.Read(chunk)
		seen = append(seen, chunk[:n]...)
		_, afterFirst, _ := bytes.Cut(seen, marker)
		if between, _, found := bytes.Cut(afterFirst, marker); found {
			return parseEnvironment(strings.Split(string(between), "\x00"))
		}
		if err != nil {
			break
		}
	}
	return nil
}
