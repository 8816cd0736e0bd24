package layout

import (
	"fmt"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/jail/internal/guard"
)

// GuardSettings is the part of a policy that concerns the guard. Unlike a [guard.Config], it is
// plain data, which can be sent to another process.
type GuardSettings struct {
	Secret, SecretByContent, Protected Globs
	UsableSecrets, Placeholders        []string
	// ProtectedPaths has the real path of each protected file, and the links on the way to it.
	ProtectedPaths []string
	// StateDir is the guard's own folder.
	StateDir string
	// GitConfig and GitIgnore are as in [guard.Config].
	GitConfig, GitIgnore string
}

// Globs select the files that Match names and Except does not.
type Globs struct{ Match, Except []string }

// GuardConfig says what a guard is to guard in this layout. The backend adds how files are
// masked, and who is notified.
func (l *Layout) GuardConfig(s GuardSettings) (config guard.Config, err error) {
	config = guard.Config{
		ProtectedPaths: s.ProtectedPaths,
		Placeholders:   s.Placeholders,
		StatePath:      s.StateDir,
		GitConfig:      s.GitConfig,
		GitIgnore:      s.GitIgnore,
		UserHome:       l.UserHome,
	}
	if config.Secret, err = classify.Compile(s.Secret.Match, s.Secret.Except); err != nil {
		return config, err
	}
	if config.SecretByContent, err = classify.Compile(s.SecretByContent.Match, s.SecretByContent.Except); err != nil {
		return config, err
	}
	if len(s.UsableSecrets) > 0 {
		if config.UsableSecrets, err = classify.Compile(s.UsableSecrets, nil); err != nil {
			return config, err
		}
	}
	if config.Protected, err = classify.CompileProtected(s.Protected.Match, s.Protected.Except); err != nil {
		return config, err
	}
	for _, g := range l.Guarded() {
		config.Roots = append(config.Roots, guard.Root{Path: g.Path, Writable: g.Writable()})
	}
	for _, g := range l.Grants {
		if !g.HoldsUserFiles() {
			config.Skip = append(config.Skip, g.Path)
		}
		// A mount moves with a folder that is renamed, and the next jail would not find it there.
		if l.Parent(g).Writable() {
			config.Pinned = append(config.Pinned, g.Path)
		}
	}
	return config, nil
}

// Guarded returns the grants in which the guard looks for secret and protected files.
func (l *Layout) Guarded() []Grant {
	var grants []Grant
	for _, g := range l.Grants {
		if g.HoldsUserFiles() && !IsDevice(g.Path) {
			grants = append(grants, g)
		}
	}
	return grants
}

// GuardedIDs identifies the folders that the [Layout.Guarded] paths lead to now, which shows
// when one is replaced. A path that is no folder has the zero ID.
func (l *Layout) GuardedIDs() []files.ID {
	var ids []files.ID
	for _, g := range l.Guarded() {
		var info files.Info
		if dir, err := files.Root(g.Path); err == nil {
			info, _ = files.Stat(dir, "")
			_ = dir.Close()
		}
		ids = append(ids, info.ID)
	}
	return ids
}

// GuardFailure words an error of the guard for the one who runs a command.
func GuardFailure(cause error) error {
	return fmt.Errorf("secret and protected files cannot be guarded: %w", cause)
}
