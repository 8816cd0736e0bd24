// Package hostenv works out what a jail needs from the user's machine so that everyday development
// works in it: toolchains, package caches, git's and npm's settings, the environment and the shell.
// The module's root package is its public face, and supplies each system's [Platform].
//
// Start at [Policy], which applies every other file in order. The lists that grow most often are:
//
//   - toolchains.go: toolchains and version managers
//   - caches/table.go: package caches
//   - mirrors/mirrors.go: the settings files of package managers
//   - secrets.go: names of secret files
//   - protected.go: names of protected files
//   - variables.go: variables that commands inherit
//
// This code runs outside the jail, with all the user's rights. So before it obeys a file, runs a
// program or grants a folder, it must check that no command can have chosen it: see [Exposed].
package hostenv

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail"
)

// A Platform says what commands can and cannot read of one operating system.
type Platform struct {
	// System lists the files and folders that programs need. Those that do not exist are skipped.
	System []string
	// SystemSecrets lists globs for what commands must not read within System. Only Unix uses it.
	SystemSecrets []string
	// HomeSecrets lists what commands must not read in the user's home folder, as paths from there.
	// A path may have a * in it.
	// Only Windows uses it, since elsewhere the home folder is closed as a whole.
	HomeSecrets []string
	// Locale is the value of LANG if the user has none. Only Unix uses it.
	Locale string
}

// Options says how the commands of a jail will be run.
type Options struct {
	// Shell is made readable in the jail, wherever it is installed.
	Shell Shell
	// OrDefaultShell lets a jail on Windows go on to the other default shells if Shell does not work in it.
	OrDefaultShell bool
	// Terminal is set when a person can answer a pager, an editor or a prompt.
	Terminal bool
}

// A builder adds the defaults to one policy.
type builder struct {
	*account
	platform Platform
	opts     Options
	policy   *jail.Policy
}

// Policy returns p, which holds the user's choices, with the defaults added. Where the two differ,
// p wins. It may wait for the user's login shell, and writes a few small files in p.StateDir.
func Policy(ctx context.Context, p jail.Policy, opts Options, platform Platform) (jail.Policy, error) {
	// A command that replaced this program would run outside the jail at the next start.
	self, err := os.Executable()
	if err != nil {
		return jail.Policy{}, err
	}
	p.ProtectedPaths = append(slices.Clip(p.ProtectedPaths), self)
	addDefaultSecrets(&p)
	p.Protected = withDefaultProtected(p.Protected)
	protectFolders(&p, PowerShellFolders())

	// This can add writable folders, so it comes before the account takes note of them.
	addLinkedRepositories(&p)
	user, err := newAccount(ctx, &p)
	if err != nil {
		return jail.Policy{}, err
	}
	b := &builder{account: user, platform: platform, opts: opts, policy: &p}
	// The jail's own trials, and those of "termjail doctor --work", run this program as a command.
	if program := paths.Real(self); !paths.WithinAny(program, b.grantedByUser()) {
		p.System = append(slices.Clip(p.System), program)
	}
	if err := b.build(); err != nil {
		return jail.Policy{}, err
	}
	return p, nil
}

// build adds the grants and the variables that depend on the user's machine.
func (b *builder) build() error {
	p := b.policy
	// The user's own choice of variables also decides where toolchains and caches are looked for.
	chosen := parseEnvironment(p.Env)
	b.env.override(chosen)

	tools := b.findTools()
	p.System = slices.Concat(p.System, b.platform.System, tools.readable)
	p.Deny = slices.Concat(p.Deny, tools.denied)
	b.addSystem()

	unlinkOldGrants(p)
	npm := b.npmSettings()
	cacheEnv := b.addCaches(npm)
	if err := b.addDefaults(npm); err != nil {
		return err
	}
	gitEnv, err := b.addGit()
	if err != nil {
		return err
	}

	env := b.commandVariables()
	env.override(b.addCertificates(environment{"NPM_CONFIG_CAFILE": npm.caFile}))
	env.override(gitEnv)
	env.override(tools.env)
	env.override(cacheEnv)
	env.override(b.addMirrors())
	b.addDefaultVersions(env)
	env.override(chosen)
	b.addJavaOptions(env)
	if err := b.addPNPM(npm, env); err != nil {
		return fmt.Errorf("writing in the state folder: %w", err)
	}
	p.Env = env.list()
	LinkGrants(p)
	return nil
}

// grantedByUser returns, with links resolved, the paths that the user chose to let commands reach.
func (b *builder) grantedByUser() []string {
	return paths.RealAll(slices.Concat(b.policy.Workspace, b.policy.Read, b.policy.Write))
}
