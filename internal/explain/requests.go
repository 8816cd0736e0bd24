package explain

// This file words the calls of request_access with which a note begins its advice.

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/permit/access"
)

// remembering returns a copy of e that judges each grant once, and checks each request once.
func (e *Explainer) remembering() *Explainer {
	next := *e
	judge := sync.OnceValue(func() *access.Judge { return access.NewJudge(*e.Policy) })
	next.refusal = remembered(func(g config.Grant) *access.RefusalError { return judge().Refusal(g) })
	if e.CanRequest != nil {
		can := remembered(func(g config.Grant) bool { return e.CanRequest(g.Setting, g.Value) })
		next.CanRequest = func(setting, value string) bool { return can(config.Grant{Setting: setting, Value: value}) }
	}
	return &next
}

func remembered[T any](find func(config.Grant) T) func(config.Grant) T {
	known := map[config.Grant]T{}
	return func(g config.Grant) T {
		if _, isKnown := known[g]; !isKnown {
			known[g] = find(g)
		}
		return known[g]
	}
}

// harmOf returns why no question may give a setting this value, or zero if one may.
func (e *Explainer) harmOf(s setting, value string) access.Harm {
	if e.refusal == nil {
		e = e.remembering()
	}
	if refusal := e.refusal(config.Grant{Setting: string(s), Value: value}); refusal != nil {
		return refusal.Harm
	}
	return 0
}

// canRequest reports whether the reader can ask for each of the values.
func (e *Explainer) canRequest(s setting, values ...string) bool {
	isRefused := func(value string) bool { return !utf8.ValidString(value) || !e.CanRequest(string(s), value) }
	return e.CanRequest != nil && !slices.ContainsFunc(values, isRefused)
}

// howToRequest words one call for each value, and then the user's own way, which bySetting words.
func howToRequest(what string, s setting, values []string, bySetting string) string {
	var calls []string
	for _, value := range values {
		calls = append(calls, fmt.Sprintf(`{"setting":"%s","value":%s}`, s, asJSON(value)))
	}
	return "To ask the user to allow " + what + ", call request_access with " + strings.Join(calls, ", then with ") +
		" and your reason. The user can also allow it by " + bySetting + "."
}

// asJSON returns text as a string of JSON that has nothing invisible in it.
func asJSON(text string) string {
	var encoded, visible strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // any string can be encoded
	for _, r := range strings.TrimSuffix(encoded.String(), "\n") {
		if strconv.IsPrint(r) {
			visible.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&visible, `\u%04x`, unit)
		}
	}
	return visible.String()
}

// howToAddProject advises a folder as a further workspace, which alone has undo. It returns "" if the
// reader cannot ask for that.
func (e *Explainer) howToAddProject(dir string) string {
	holdsIt := func(granted string) bool { return isWithin(granted, dir) }
	if dir == "" || slices.ContainsFunc(e.Policy.Workspace, holdsIt) || !e.canRequest(project, dir) {
		return ""
	}
	folders := []string{dir}
	if !isBundled() {
		folders = slices.Concat(e.Policy.Workspace, folders) // the flag names them all
	}
	return howToRequest("work in that project", project, []string{dir}, project.with(folders...))
}

// projectOf returns the top of the git work tree in which all of some paths lie, or "".
func projectOf(files ...string) string {
	for dir := files[0]; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if !paths.Taken(filepath.Join(dir, ".git")) {
			continue
		}
		if slices.ContainsFunc(files, func(path string) bool { return !isWithin(path, dir) }) {
			return ""
		}
		return dir
	}
	return ""
}

// howToWorkIn advises the workspace that lets commands start in a folder, or returns "".
func (e *Explainer) howToWorkIn(dir string) string {
	if advice := e.howToAddProject(projectOf(dir)); advice != "" || !isFolder(dir) {
		return advice
	}
	return e.howToAddProject(dir)
}

// howToChangeProject advises the workspace in which files could be changed, or returns "".
func (e *Explainer) howToChangeProject(files []string) string {
	isGuarded := func(path string) bool { return e.harmOf(allowWrite, path) != 0 }
	if e.CanRequest == nil || e.Policy.ReadOnly || slices.ContainsFunc(files, isGuarded) {
		return ""
	}
	return e.howToAddProject(projectOf(files...))
}
