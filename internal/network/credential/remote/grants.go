package remote

import (
	"errors"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// These are the names of the settings that grant a fetch and a push.
const (
	FetchSetting = "git-remote"
	PushSetting  = "git-push"
)

const (
	// BranchPrefix starts the full name of every branch.
	BranchPrefix = "refs/heads/"
	// pushSeparator stands between the repository and the branches of a [Push]. No address has one.
	pushSeparator = "#"

	maxBranchBytes = 500
)

// A Push is a value of --git-push.
type Push struct {
	// Remote is the one repository to push to. If it is the zero Remote, that is every granted one.
	Remote Remote
	// Branches is a branch's name, in which * stands for any text, as in a refspec.
	Branches string
}

// ParsePush reads GLOB or URL#GLOB. The two cannot be confused, since no branch has a colon in its name.
func ParsePush(text string) (p Push, err error) {
	if strings.Contains(text, ":") {
		address, glob, hasBranches := strings.Cut(text, pushSeparator)
		if !hasBranches {
			return Push{}, errors.New("name the branches, as in 'agent/*', or for one repository as in 'URL#agent/*'")
		}
		if p.Remote, err = Parse(address); err != nil {
			return Push{}, err
		}
		text = glob
	}
	p.Branches = strings.TrimPrefix(text, BranchPrefix)
	if strings.HasPrefix(p.Branches, "refs/") {
		return Push{}, errors.New("only branches can be pushed to; name them as in 'agent/*'")
	}
	if !IsBranchName(strings.ReplaceAll(p.Branches, "*", "x")) {
		return Push{}, errors.New("that is no branch's name; write one as in main, or several as in 'agent/*'")
	}
	return p, nil
}

// String returns the push as [ParsePush] reads it.
func (p Push) String() string {
	if !p.HasRemote() {
		return p.Branches
	}
	return p.Remote.String() + pushSeparator + p.Branches
}

// OtherSpelling adds or drops the final ".git" of the repository in a [Remote] or a [Push], as they are written.
func OtherSpelling(text string) string {
	if !strings.Contains(text, ":") {
		return text
	}
	address, _, _ := strings.Cut(text, pushSeparator)
	other, hasSuffix := strings.CutSuffix(address, ".git")
	if !hasSuffix {
		other += ".git"
	}
	return other + text[len(address):]
}

// HasRemote reports whether the push is for one repository alone.
func (p Push) HasRemote() bool { return p.Remote != Remote{} }

func (p Push) isFor(r Remote) bool { return !p.HasRemote() || p.Remote.Is(r) }

func (p Push) matches(branch string) bool {
	// With another character in the place of each slash, * matches across folders.
	flatten := strings.NewReplacer("/", ":").Replace
	matches, _ := path.Match(flatten(p.Branches), flatten(branch)) // a branch has no other special character
	return matches
}

// IsBranchName reports whether git takes a name for a branch. See git-check-ref-format(1).
func IsBranchName(name string) bool {
	isForbidden := func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(` ~^:?*[\`, r) }
	isBadPart := func(part string) bool {
		return part == "" || strings.HasPrefix(part, ".") || strings.HasSuffix(part, ".lock")
	}
	switch {
	case len(name) > maxBranchBytes, !utf8.ValidString(name), strings.ContainsFunc(name, isForbidden):
		return false
	case strings.Contains(name, ".."), strings.Contains(name, "@{"), strings.HasSuffix(name, "."):
		return false
	}
	return !slices.ContainsFunc(strings.Split(name, "/"), isBadPart)
}

// Grants is what --git-remote and --git-push have given.
type Grants struct {
	Remotes []Remote
	Pushes  []Push
}

// Repositories returns those that may be fetched. A push to one repository lets that be fetched too.
func (g Grants) Repositories() []Remote {
	all := slices.Clone(g.Remotes)
	for _, p := range g.Pushes {
		if p.HasRemote() && !slices.Contains(all, p.Remote) {
			all = append(all, p.Remote)
		}
	}
	return all
}

// Find returns a repository as the user has spelt it, if it may be fetched.
func (g Grants) Find(r Remote) (granted Remote, isGranted bool) {
	all := g.Repositories()
	i := slices.Index(all, r)
	if i < 0 {
		i = slices.IndexFunc(all, r.Is)
	}
	if i < 0 {
		return Remote{}, false
	}
	return all[i], true
}

// AllowsAnyPush reports whether some branch of a repository may be pushed to.
func (g Grants) AllowsAnyPush(r Remote) bool {
	_, isGranted := g.Find(r)
	return isGranted && slices.ContainsFunc(g.Pushes, func(p Push) bool { return p.isFor(r) })
}

// AllowsPush reports whether a branch of a repository may be pushed to.
func (g Grants) AllowsPush(r Remote, branch string) bool {
	_, isGranted := g.Find(r)
	return isGranted && slices.ContainsFunc(g.Pushes, func(p Push) bool { return p.isFor(r) && p.matches(branch) })
}

// AllowsPushEverywhere reports whether a branch may be pushed to in every granted repository.
func (g Grants) AllowsPushEverywhere(branch string) bool {
	return slices.ContainsFunc(g.Pushes, func(p Push) bool { return !p.HasRemote() && p.matches(branch) })
}

// A Need is a fetch or a push that git has tried without a grant.
type Need struct {
	Remote Remote
	IsPush bool
	// Branch is that of a push. It is empty if git was refused before it named one.
	Branch string
}

// Grant returns the narrowest grant that meets the need.
func (n Need) Grant() (setting, value string) {
	if n.Branch == "" {
		return FetchSetting, n.Remote.String()
	}
	return PushSetting, Push{Remote: n.Remote, Branches: n.Branch}.String()
}
