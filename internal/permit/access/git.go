package access

// This file judges and words the grants for git's remotes.

import (
	"strings"

	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/network/credential/remote"
)

// readGitGrant returns a grant of either setting as a push. One of git-remote has no branches.
func readGitGrant(g config.Grant) (p remote.Push) {
	// A value that is wrong has been refused by config.Config.CheckGrants.
	if g.Setting == gitRemote {
		p.Remote, _ = remote.Parse(g.Value)
	} else {
		p, _ = remote.ParsePush(g.Value)
	}
	return p
}

func judgeGit(g config.Grant) *RefusalError {
	if p := readGitGrant(g); p.HasRemote() {
		return judgeHost(p.Remote.Target.String())
	}
	return nil
}

func isGitGiven(given remote.Grants, g config.Grant) bool {
	switch p := readGitGrant(g); {
	case p.Branches == "":
		_, isGranted := given.Find(p.Remote)
		return isGranted
	case p.HasRemote():
		// A glob that covers the text of another covers all that the other does.
		return given.AllowsPush(p.Remote, p.Branches)
	default:
		return given.AllowsPushEverywhere(p.Branches)
	}
}

const staysOutside = "Your password or key stays outside, and the assistant never sees it."

func describeGit(given remote.Grants, g config.Grant) []string {
	p := readGitGrant(g)
	if p.Branches == "" {
		lines := []string{"The assistant can fetch, with your login, the git repository", listItem + show(g.Value)}
		for _, earlier := range given.Pushes {
			if !earlier.HasRemote() {
				lines = append(lines,
					"Because of what you have allowed before, it can also push there to", listItem+branches(earlier))
			}
		}
		return append(lines, staysOutside, sent)
	}
	lines := []string{"The assistant can push, in your name, to", listItem + branches(p)}
	if p.HasRemote() {
		lines = append(lines, "of this git repository, which it can also fetch:", listItem+show(p.Remote.String()))
	} else {
		lines = append(lines, "of each git repository that you let it fetch, now or later. At present that is")
		for _, r := range given.Repositories() {
			lines = append(lines, listItem+show(r.String()))
		}
		if len(given.Repositories()) == 0 {
			lines = append(lines, listItem+"none")
		}
	}
	return append(lines, "It can replace the commits there, and send any file that it can read.",
		"That cannot be undone, and may start the repository's automatic builds.", staysOutside)
}

func branches(p remote.Push) string {
	if strings.Contains(p.Branches, "*") {
		return "every branch that matches " + show(p.Branches)
	}
	return "the branch " + show(p.Branches)
}
