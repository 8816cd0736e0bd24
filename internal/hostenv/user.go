package hostenv

// This file runs the user's own programs outside the jail, for what needs their credentials.

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/termjail/termjail/internal/base/gitconfig"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail"
)

// keyVariables say how the user's git finds their keys. Commands get none of them.
var keyVariables = []string{"SSH_AUTH_SOCK", "GIT_SSH", "GIT_SSH_COMMAND", "GNUPGHOME"}

// A User has the user's programs and settings, as far as no command of a jail can have chosen them.
type User struct {
	account *account
	policy  *jail.Policy
	// git returns the user's global git settings, with those that they keep for the workspace's repository.
	git func() []gitconfig.Entry
}

// NewUser may wait for the user's login shell. The policy must come from [Policy].
func NewUser(ctx context.Context, p *jail.Policy) (*User, error) {
	a, err := newAccount(ctx, p)
	if err != nil {
		return nil, err
	}
	readGit := func() []gitconfig.Entry {
		// Even user.email can choose a key.
		reader := gitConfigReader{account: a, skipsExposed: true}
		return gitEntriesFor(reader.readGlobal(), RepositoryAround(paths.Real(p.Workspace[0])).gitDir)
	}
	return &User{account: a, policy: p, git: sync.OnceValue(readGit)}, nil
}

// Variable returns one of the user's variables.
func (u *User) Variable(name string) string { return u.account.env[name] }

// GitSetting returns the value of a key, which is given in lower case. No repository's own config counts.
func (u *User) GitSetting(key string) string {
	values := gitValues{}
	values.override(u.git())
	return values[key]
}

// CommandsCanWrite reports whether a command may have chosen what a path names. A path that is not absolute
// starts at the user's home folder.
func (u *User) CommandsCanWrite(path string) bool {
	if strings.HasPrefix(path, "~") {
		_, path, _ = strings.Cut(path, "/")
	}
	return u.account.isExposed(paths.From(u.account.home, path))
}

// TrustedFile returns the absolute form of a path in the user's settings, unless commands can write there.
func (u *User) TrustedFile(path string) (string, error) {
	path = u.account.expandHome(path)
	if !u.account.isTrusted(path) {
		return "", fmt.Errorf("%s is not an absolute path, or lies where commands can write", path)
	}
	return path, nil
}

// PrivateFolder makes a temporary folder that commands cannot reach.
func (u *User) PrivateFolder(prefix string) (string, error) {
	return os.MkdirTemp(u.policy.StateDir, prefix)
}

// Command returns a run of a program, which is given by its name or its path. The program has no terminal, is
// told not to ask anything, and starts away from the workspace. It is killed with its children when ctx ends.
func (u *User) Command(ctx context.Context, program string, args ...string) (_ *exec.Cmd, err error) {
	path := program
	if program == filepath.Base(program) {
		path = TrustedProgram(u.policy, program)
	}
	if path == "" {
		return nil, fmt.Errorf("%s is not installed, or only where commands can write", program)
	}
	if path, err = u.TrustedFile(path); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir = filepath.VolumeName(path) + string(filepath.Separator)
	cmd.Env = u.environment().list()
	cmd.WaitDelay = time.Second
	detach(cmd)
	return cmd, nil
}

// environment returns the variables for the user's programs. None of them names a place that commands can write,
// from which a program could load code, as by PYTHONPATH or LD_LIBRARY_PATH.
func (u *User) environment() environment {
	env := u.account.trustedEnvironment()
	isExposed := func(path string) bool { return filepath.IsAbs(path) && u.account.isExposed(path) }
	for name, value := range env {
		// These name a repository, or a file that would get a copy of each secret.
		isForOneCall := slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_PROTOCOL"}, name)
		switch places := filepath.SplitList(value); {
		case isForOneCall, strings.HasPrefix(name, "GIT_TRACE"):
			delete(env, name)
		case name == "SSH_AUTH_SOCK": // it leads to no code, and is often in a shared temporary folder
		case slices.ContainsFunc(places, isExposed):
			env[name] = strings.Join(slices.DeleteFunc(places, isExposed), string(filepath.ListSeparator))
		}
	}
	env.override(environment{
		"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "GCM_INTERACTIVE": "never",
		"SSH_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never",
	})
	return env
}

// GitCredential returns a run of `git credential`, unless commands can write one of the user's helpers.
func (u *User) GitCredential(ctx context.Context, action string) (*exec.Cmd, error) {
	for _, entry := range u.git() {
		if strings.HasPrefix(entry.Section, "credential") && entry.Name == "helper" {
			if err := u.checkScript(strings.TrimPrefix(entry.Value, "!")); err != nil {
				return nil, err
			}
		}
	}
	return u.gitCommand(ctx, "credential", action)
}

// gitCommand returns a run of git that has the settings of [User.GitSetting] in the place of the user's files.
func (u *User) gitCommand(ctx context.Context, args ...string) (*exec.Cmd, error) {
	cmd, err := u.Command(ctx, "git", args...)
	if err != nil {
		return nil, err
	}
	entries := u.git()
	for i, entry := range entries {
		if entry.Bare {
			entry.Value = "true"
		}
		n := strconv.Itoa(i)
		cmd.Env = append(cmd.Env, "GIT_CONFIG_KEY_"+n+"="+entry.Key(), "GIT_CONFIG_VALUE_"+n+"="+entry.Value)
	}
	// Git takes this name for an empty file on Windows too.
	cmd.Env = append(cmd.Env, "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_COUNT="+strconv.Itoa(len(entries)))
	return cmd, nil
}

// Script returns a run of a command line from the user's git settings, with more arguments. Git runs it, since
// on Windows only git knows where its shell is.
func (u *User) Script(ctx context.Context, script string, args ...string) (*exec.Cmd, error) {
	if err := u.checkScript(script); err != nil {
		return nil, err
	}
	const alias = "termjail-script"
	return u.gitCommand(ctx, append([]string{"-c", "alias." + alias + "=!" + script, alias}, args...)...)
}

// checkScript refuses a command line that names a file which commands can write, by its path or as a program.
func (u *User) checkScript(script string) error {
	script = strings.NewReplacer("${HOME}", "~", "$HOME", "~").Replace(script)
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\r\n'\"=;&|<>()`", r) }
	for _, word := range strings.FieldsFunc(script, isSeparator) {
		if strings.HasPrefix(word, "-") {
			word = word[min(len(word), len("-F")):] // the value of an option may follow its letter
		}
		helper := "git-credential-" + word
		for _, path := range []string{u.account.expandHome(word), u.lookPath(word), u.lookPath(helper)} {
			if filepath.IsAbs(path) && u.account.isExposed(path) {
				return writableSettingError(path)
			}
		}
	}
	return nil
}

// lookPath returns the program that the user's programs would run for a name, or "". It may be a link to a file
// that commands can write.
func (u *User) lookPath(name string) string {
	if name != filepath.Base(name) {
		return ""
	}
	for _, dir := range filepath.SplitList(u.account.env["PATH"]) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && u.account.isTrusted(dir) {
			return path
		}
	}
	return ""
}

// Output runs a command of [User.Command], whose context was ctx. Its error has the end of the program's stderr.
func Output(ctx context.Context, cmd *exec.Cmd) (string, error) {
	var messages OutputTail
	cmd.Stderr = &messages
	output, err := cmd.Output()
	switch name := filepath.Base(cmd.Path); {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // it has succeeded, and has left an agent running
		return string(output), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("%s has not answered in time, and may be waiting for a person", name)
	default:
		return "", fmt.Errorf("%s says %q (%w)", name, messages.String(), err)
	}
}

// An OutputTail keeps the end of what a program prints.
type OutputTail struct{ kept []byte }

func (w *OutputTail) Write(p []byte) (int, error) {
	const maxBytes = 600
	w.kept = append(w.kept, p...)
	w.kept = w.kept[max(0, len(w.kept)-maxBytes):]
	return len(p), nil
}

func (w *OutputTail) String() string {
	return strings.TrimSpace(strings.ToValidUTF8(string(w.kept), ""))
}
