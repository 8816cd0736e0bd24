package gitroute

// Many users have git rewrite a whole host's https addresses to ssh. The jail leaves that out, so that public
// repositories need no key. This file puts it back for single repositories.

import (
	"strings"

	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/internal/network/credential/remote"
)

// RewritesToSSH narrows the user's rewrites to the repositories that are granted by their ssh address, and to those
// of closed that have no grant. closed are https addresses that a command is likely to use, on hosts that it may
// not reach. The user is so asked about the address that their own git uses.
func RewritesToSSH(user hostenv.GitRewrites, grants remote.Grants, closed []remote.Remote) hostenv.GitRewrites {
	var narrow hostenv.GitRewrites
	for _, rule := range user {
		repositories := grants.Repositories()
		for _, r := range closed {
			_, isGranted := grants.Find(r)
			if rule.IsForPush {
				isGranted = grants.AllowsAnyPush(r)
			}
			if rewritten, err := remote.Parse(user.Apply(r.String(), rule.IsForPush)); err == nil && !isGranted {
				repositories = append(repositories, rewritten)
			}
		}
		for _, r := range repositories {
			// A longer rule of the user's may take the place of this one.
			if one, leadsThere := narrowTo(r, rule); leadsThere && user.Apply(one.From, one.IsForPush) == one.To {
				narrow = append(narrow, one)
			}
		}
	}
	return narrow
}

// narrowTo returns the part of a rule that leads from an https address to a repository's ssh address.
func narrowTo(r remote.Remote, rule hostenv.GitRewrite) (_ hostenv.GitRewrite, leadsThere bool) {
	path := "/" + strings.TrimSuffix(r.Path, ".git")
	for start := range len(path) + 1 {
		one := hostenv.GitRewrite{From: rule.From + path[start:], To: rule.To + path[start:], IsForPush: rule.IsForPush}
		from, fromErr := remote.Parse(one.From)
		to, toErr := remote.Parse(one.To)
		if fromErr == nil && toErr == nil && !from.IsSSH() && to.IsSSH() && to.Is(r) {
			return one, true
		}
	}
	return rule, false
}
