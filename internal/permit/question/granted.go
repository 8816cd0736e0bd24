package question

// This file compares requests for access with the grants and the answers that are stored.

import (
	"errors"
	"slices"

	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/permit/approval"
)

// WasDeclined reports whether this server has had a no to one of some grants.
func WasDeclined(cfg *config.Config, grants []config.Grant) bool {
	r := approval.Request{Server: string(cfg.ThisTime())}
	for _, g := range grants {
		r.Grants = append(r.Grants, approval.Grant(g))
	}
	return cfg.Approvals.HasDeclined(r)
}

// SettleGranted answers "always" to the workspace's waiting requests whose grants have been given for good.
func SettleGranted(cfg *config.Config) (err error) {
	store := approval.In(cfg.StateRoot)
	for _, r := range store.Waiting() {
		if r.StateDir == cfg.StateDir && !r.IsCall() && areIn(r.Grants, cfg.Lasting()) {
			err = errors.Join(err, fromRequest(store, r).AnswerInTerminal(Always))
		}
	}
	return err
}

// areIn reports whether each of some grants is stored in one of the folders.
func areIn(grants []approval.Grant, folders ...config.GrantFolder) bool {
	var stored []config.Grant
	for _, folder := range folders {
		stored = append(stored, folder.List()...)
	}
	isMissing := func(g approval.Grant) bool { return !slices.Contains(stored, config.Grant(g)) }
	return !slices.ContainsFunc(grants, isMissing)
}

// isNoLongerGranted reports, of a question that has had a yes, whether the user has taken its grants back.
func (q Question) isNoLongerGranted() bool {
	r, isRequest := q.subject.(request)
	return isRequest && r.store != "" && !areIn(r.Grants, config.GrantFolder(r.StateDir), config.GrantFolder(r.Server))
}
