// Package access judges what the model asks for with request_access.
//
// [Check] turns a request into grants, [IsGiven] says whether anyone need be asked, and [Describe] words a
// grant for the question. [Judge.Refusal] is the one rule on what no question may grant. The notes follow it
// too, and "termjail allow" warns by it. Its parts are in paths.go, globs.go, hosts.go and git.go, and its tables
// in places.go.
package access

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/config"
)

// The names of the settings.
const (
	workspace   = config.ProjectSetting
	allowRead   = "allow-read"
	allowWrite  = "allow-write"
	reveal      = "reveal"
	useSecret   = "use-secret"
	unprotect   = "unprotect"
	publish     = "publish"
	allowDomain = "allow-domain"
	allowPort   = "allow-port"
	gitRemote   = "git-remote"
	gitPush     = "git-push"
)

// Bounds on one request, so that a question can show all of it.
const (
	maxValueBytes = 1000
	// MaxGrants is the most hosts or ports that one value may name.
	MaxGrants = 10
)

// A Harm is the kind of reason for which no question may grant something.
type Harm int

const (
	// TooBroad is for far more than one task needs, such as the home folder.
	TooBroad Harm = iota + 1
	// Credentials is for keys, tokens and passwords.
	Credentials
	// OffLimits is for termjail's own files, what the user has hidden, and the system's devices and sockets.
	OffLimits
	// WayOut is for what would let commands run something outside the jail, or answer a question.
	WayOut
	// Unjudged is for what may be harmless, but only the user can tell.
	Unjudged
)

var waysOn = map[Harm]string{
	TooBroad:    "Name only what you need, by its path or its full name.",
	Credentials: "Name only what you need, or ask the user for it.",
	OffLimits:   "Ask the user to do it outside the jail.",
	WayOut:      "Name only what you need, or ask the user to do it outside the jail.",
	Unjudged:    "Name something narrower, or have the user give it with `termjail allow` or in termjail's settings.",
}

// A RefusalError is a request that no question may grant. Any other error of [Check] is a mistake in the request.
type RefusalError struct {
	Grant config.Grant
	Harm  Harm
	// Cause is a clause such as "it holds credentials".
	Cause string
}

func (r *RefusalError) Error() string {
	return fmt.Sprintf("%s %s cannot be granted by a question, because %s. %s",
		r.Grant.Setting, show(r.Grant.Value), r.Cause, waysOn[r.Harm])
}

// Check returns the grants to store for a request, or an error for the model that names the cause and the
// way out. cwd resolves a relative path. The setting is one of [config.Grantable].
func Check(cfg *config.Config, cwd, setting, value string) ([]config.Grant, error) {
	asked, err := readRequest(cfg, cwd, setting, value)
	if err != nil {
		return nil, err
	}
	// A path is judged before anything else looks at it, so that an error tells nothing of a closed place.
	judge := NewJudge(cfg.ChosenPolicy())
	if isPathSetting(asked.Setting) {
		if slices.Contains(judge.granted, asked.Value) && IsGiven(cfg, asked) {
			return []config.Grant{asked}, nil // the user may have given what no question could
		}
		if refusal := judge.Refusal(asked); refusal != nil {
			return nil, refusal
		}
	}
	grants, err := cfg.CheckGrants(asked)
	if err != nil {
		return nil, err
	}
	if len(grants) > MaxGrants {
		return nil, fmt.Errorf("that names %d things; ask for at most %d at a time", len(grants), MaxGrants)
	}
	for _, g := range grants {
		if refusal := judge.Refusal(g); refusal != nil {
			return nil, refusal
		}
	}
	return grants, nil
}

// Refusal returns why no question may give a grant, or nil if one may. The grant is as
// [config.Config.CheckGrants] returns it, but a path need not exist.
func (j *Judge) Refusal(g config.Grant) *RefusalError {
	var refusal *RefusalError
	switch g.Setting {
	case workspace, allowRead, allowWrite:
		refusal = j.path(g.Value, g.Setting != allowRead)
	case reveal, useSecret:
		refusal = j.secretGlob(g.Value)
	case unprotect:
		refusal = j.protectedGlob(g.Value)
	case allowDomain:
		refusal = judgeHost(g.Value)
	case gitRemote, gitPush:
		refusal = judgeGit(g)
	}
	if refusal != nil {
		refusal.Grant = g
	}
	return refusal
}

func refuse(harm Harm, cause string) *RefusalError { return &RefusalError{Harm: harm, Cause: cause} }

func isPathSetting(setting string) bool {
	return slices.Contains([]string{workspace, allowRead, allowWrite}, setting)
}

// show returns text from the model whole and in double quotes, with all that is invisible spelled out.
func show(text string) string {
	shown := quote.Short(text, len(text))
	// A single backslash reads better in a path of Windows, but could pass for the start of a spelled character.
	if plain := `"` + text + `"`; strings.ReplaceAll(shown, `\\`, `\`) == plain && onWindows {
		return plain
	}
	return shown
}

var errEmpty = errors.New("the value is empty; give the path, host or port that you need")
