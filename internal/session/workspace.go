package session

import (
	"context"
	"fmt"
	"sync"

	"github.com/termjail/termjail/internal/base/blank"
	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/internal/workspace"
	"github.com/termjail/termjail/jail"
)

// A Workspace is how termjail itself reaches the user's files, for the file tools and for undo.
// It applies the rules of the policy without a jail.
type Workspace struct {
	Files  *workspace.Files
	Policy jail.Policy
}

// Explainer returns an explainer for the refusals of Files.
func (w *Workspace) Explainer() *explain.Explainer {
	return &explain.Explainer{Policy: &w.Policy, Access: w.Files.Access}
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

// A lazyWorkspace opens a [Workspace] when it is first needed. After a failure it tries again.
type lazyWorkspace struct {
	policy func(context.Context) (jail.Policy, error)
	blank  *blank.Set

	mu     sync.Mutex
	opened *Workspace
}

func (l *lazyWorkspace) open(ctx context.Context) (*Workspace, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.opened != nil {
		return l.opened, nil
	}
	policy, err := l.policy(ctx)
	if err != nil {
		return nil, err
	}
	files, err := workspace.Open(policy)
	if err != nil {
		return nil, err
	}
	files.Blank = l.blank
	l.opened = &Workspace{Files: files, Policy: policy}
	return l.opened, nil
}

func (l *lazyWorkspace) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.opened != nil {
		l.opened.Files.Close()
	}
}
