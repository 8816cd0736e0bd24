// Package gitroute lets git in the jail fetch from the repositories that the user has granted, and push to the
// granted branches, with credentials that stay in the server.
//
// A request names a repository, and only the grants decide whether that gets a credential. This file has
// those decisions. http.go and ssh.go carry git's two transports, push.go reads what a push would change, and
// lfs.go carries Git LFS for both.
package gitroute

import (
	"fmt"
	"net/netip"
	"sync"

	"github.com/termjail/termjail/internal/network/credential/forward"
	"github.com/termjail/termjail/internal/network/credential/remote"
)

// These are git's two services.
const (
	fetchService = "git-upload-pack"
	pushService  = "git-receive-pack"
)

// gitCredential names git's credentials in markers and in the audit log.
const gitCredential = "git"

// A Route serves the git of one jail. All its exported fields must be set. Its methods may be called from
// several goroutines at once.
type Route struct {
	Outside *forward.Outside
	// Client reaches the granted repositories. FileClient reaches the public hosts on which they keep large files.
	Client, FileClient *forward.Client
	// Grants returns those in force.
	Grants func() remote.Grants
	// Ask may ask the user for a grant, and returns when it should be waited for no longer.
	Ask func(remote.Need)
	// Address returns where commands reach the server directly, and Key is what they must show there.
	Address func() netip.AddrPort
	Key     string

	// askingHelper lets requests share one run of the credential helper, which may use up a token to renew it.
	askingHelper sync.Mutex

	mu sync.Mutex
	// logins has the latest answer of the credential helper for each repository.
	logins map[remote.Remote]login
	links  linkSealer
}

// permit returns a repository as the user has granted it. It may ask them first, but not about a push, whose
// branch is not known yet: one question is to name both.
func (r *Route) permit(wanted remote.Remote, service string) (remote.Remote, error) {
	need := remote.Need{Remote: wanted, IsPush: service == pushService}
	if _, isGranted := r.Grants().Find(wanted); !isGranted && !need.IsPush {
		r.Ask(need)
	}
	if granted, isGranted := r.Grants().Find(wanted); isGranted {
		return granted, nil
	}
	text := "The user has not let git use the repository " + wanted.String() + "."
	use := forward.Use{Credential: gitCredential, To: wanted.String(), Service: service}
	return wanted, r.Outside.Record(use, &forward.UseError{Text: text, Need: need})
}

// permitPush judges a push as a whole, and records the verdict.
func (r *Route) permitPush(to remote.Remote, p push) error {
	use := forward.Use{Credential: gitCredential, To: to.String(), Service: pushService, Refs: p.lines()}
	verdict := neverGranted(p)
	for _, u := range p.updates {
		if verdict == nil {
			verdict = r.permitBranch(to, u.branch())
		}
	}
	return r.Outside.Record(use, verdict)
}

// neverGranted returns why no grant allows a push, or nil if some may.
func neverGranted(p push) error {
	const refused, byUser = "Nothing was pushed, because ", "Ask the user to do that in a terminal of their own."
	for _, u := range p.updates {
		switch {
		case u.deletes():
			return forward.Fail(refused+"the push would delete "+u.ref+".", byUser)
		case u.branch() == "":
			return forward.Fail(refused+u.ref+" is no branch, and only branches can be pushed from the jail.",
				"Push the branch alone, with --no-follow-tags. The user can push the rest in a terminal of their own.")
		}
	}
	switch {
	case p.hasOptions():
		return forward.Fail(refused+"the push has options, with which a server can change other branches.",
			"Push without -o and push.pushOption.")
	case len(p.updates) > maxPushRefs:
		return forward.Fail(fmt.Sprintf(refused+"the push has over %d branches. Push fewer at a time.", maxPushRefs))
	}
	return nil
}

// permitBranch may ask the user before it refuses.
func (r *Route) permitBranch(to remote.Remote, branch string) error {
	need := remote.Need{Remote: to, IsPush: true, Branch: branch}
	if !r.Grants().AllowsPush(to, branch) {
		r.Ask(need)
	}
	if r.Grants().AllowsPush(to, branch) {
		return nil
	}
	text := "Nothing was pushed, because the user has not let git push to the branch " + branch +
		" of " + to.String() + "."
	return &forward.UseError{Text: text, Need: need}
}
