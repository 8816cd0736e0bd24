package session

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/termjail/termjail/internal/base/blank"
	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/internal/workspace"
	"github.com/termjail/termjail/jail"
)

// A Workspace is how termjail itself reaches the user's files, for the file tools and for undo.
// It applies the rules of the policy without a jail.
type Workspace struct {
	Files  *workspace.Files
	Policy jail.Policy

	canRequest func(setting, value string) bool
	// config is what Policy was made from, and pinned keeps to Policy when Files goes on to another.
	config *config.Config
	pinned *workspace.Files
}

// Explainer returns an explainer for the refusals of Files.
func (w *Workspace) Explainer() *explain.Explainer {
	return &explain.Explainer{Policy: &w.Policy, Access: w.Files.Access, CanRequest: w.canRequest}
}

// Workspace opens the workspace if need be, and returns it.
func (s *Session) Workspace(ctx context.Context) (*Workspace, error) {
	w, err := s.workspace.open(ctx)
	if err != nil {
		return nil, rulesError(err)
	}
	return w, nil
}

// rulesError words an error of opening the workspace for the model.
func rulesError(err error) error { return fmt.Errorf("the rules for files cannot be set up: %w", err) }

// A lazyWorkspace opens a [Workspace] when it is first needed, and gives it a new policy when the grants
// have changed. After a failure it tries again.
type lazyWorkspace struct {
	config func() *config.Config
	policy func(*config.Config, context.Context) (jail.Policy, error)
	blank  *blank.Set
	// private is [workspace.Files.Private].
	private func() []jail.PrivateFolder
	// canRequest is [explain.Explainer.CanRequest].
	canRequest func(setting, value string) bool

	mu     sync.Mutex
	opened *Workspace
	// grants are those in the policy of opened.
	grants []config.Grant
}

func (l *lazyWorkspace) open(ctx context.Context) (*Workspace, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	cfg := l.config()
	if l.opened != nil && slices.Equal(l.grants, cfg.FileGrants()) {
		return l.opened, nil
	}
	policy, err := l.policy(cfg, ctx)
	if err != nil {
		return nil, err
	}
	files, err := l.filesFor(policy)
	if err != nil {
		return nil, err
	}
	l.opened = &Workspace{Files: files, Policy: policy, config: cfg, pinned: files.Pinned(), canRequest: l.canRequest}
	l.grants = cfg.FileGrants()
	return l.opened, nil
}

// filesFor keeps the files that are open already, since undo holds on to them.
func (l *lazyWorkspace) filesFor(policy jail.Policy) (*workspace.Files, error) {
	if l.opened != nil {
		return l.opened.Files, l.opened.Files.SetPolicy(policy)
	}
	files, err := workspace.Open(policy)
	if err != nil {
		return nil, err
	}
	files.Blank = l.blank
	files.Private = l.private
	return files, nil
}

func (l *lazyWorkspace) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.opened != nil {
		l.opened.Files.Close()
	}
}
