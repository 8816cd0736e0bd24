package hostenv

import (
	"strings"

	"github.com/termjail/termjail/internal/base/gitconfig"
)

// A GitRewrite has git replace the start of an address. See url.<base>.insteadOf in git-config(1).
type GitRewrite struct {
	From      string `json:"from"`
	To        string `json:"to"`
	IsForPush bool   `json:"push,omitempty"`
}

// Key returns the name of the setting whose value is From.
func (r GitRewrite) Key() string {
	if r.IsForPush {
		return "url." + r.To + ".pushInsteadOf"
	}
	return "url." + r.To + ".insteadOf"
}

// GitRewrites are in the order of git's settings.
type GitRewrites []GitRewrite

// gitRewritesIn leaves out those that hold a credential.
func gitRewritesIn(entries []gitconfig.Entry) (rewrites GitRewrites) {
	for _, e := range entries {
		to, isForURL := strings.CutPrefix(e.Section, "url.")
		isForPush := e.Name == "pushinsteadof"
		isRewrite := isForPush || e.Name == "insteadof"
		if isForURL && isRewrite && !holdsCredential(e) {
			rewrites = append(rewrites, GitRewrite{From: e.Value, To: to, IsForPush: isForPush})
		}
	}
	return rewrites
}

// Apply returns the address that git uses in the place of one that it is given.
func (all GitRewrites) Apply(address string, isPush bool) string {
	var longest GitRewrite
	for _, r := range all {
		if r.IsForPush == isPush && strings.HasPrefix(address, r.From) && len(r.From) > len(longest.From) {
			longest = r
		}
	}
	if isPush && longest.From == "" {
		return all.Apply(address, false)
	}
	return longest.To + strings.TrimPrefix(address, longest.From)
}
