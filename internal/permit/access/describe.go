package access

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/network/proxy"
)

// maxNamedFiles bounds the matches that a description names. It counts the rest.
const maxNamedFiles = 8

// Describe says exactly what a grant from [Check] gives and what it risks, for a person who is no developer.
// The text is a few sentences on one line, and has nothing invisible in it.
func Describe(cfg *config.Config, g config.Grant) string {
	j := NewJudge(cfg.ChosenPolicy())
	const sent = " What the assistant reads is sent to the service that runs it."
	switch g.Setting {
	case workspace:
		undo := " Its changes there can be undone."
		if cfg.UndoOff != "" {
			undo = " Its changes cannot be undone."
		}
		if cfg.ReadOnly {
			return "The assistant can read " + thing(g.Value) + "." + sent + j.secretsIn(g.Value)
		}
		return "The assistant can read, change and delete " + thing(g.Value) + "." + undo + sent + j.secretsIn(g.Value)
	case allowRead:
		return "The assistant can read " + thing(g.Value) + ", but not change it." + sent + j.secretsIn(g.Value)
	case allowWrite:
		return "The assistant can read, change and delete " + thing(g.Value) + ". Its changes there cannot be undone." +
			sent + j.secretsIn(g.Value)
	case useSecret:
		return "Programs that the assistant runs can read and use the passwords and keys in " + j.matching(g.Value) +
			" termjail hides those values in what the assistant sees, but a program that is written to show or " +
			"send them can still do so."
	case reveal:
		return "The assistant can read and change, with any passwords and keys in them, " + j.matching(g.Value) + sent
	case unprotect:
		return "The assistant can change, without asking you again, " + j.matching(g.Value) +
			" Your editor or other programs obey such files, so a change can make them run anything on your computer."
	case publish:
		return "Your browser can open http://localhost:" + g.Value + ", where a program of the assistant's answers. " +
			"Other computers cannot. A page from there runs in your browser, which can reach the internet."
	default:
		return describeHost(g.Value)
	}
}

func thing(resolved string) string {
	if isFolder(resolved) {
		return "everything in the folder " + show(resolved)
	}
	return "the file " + show(resolved)
}

func (j *Judge) secretsIn(resolved string) string {
	if key := j.openKey(resolved); key != "" {
		return " That includes the private key " + show(key) + "."
	}
	if isFolder(resolved) {
		return " Files with the usual names of passwords and keys, such as .env, stay hidden."
	}
	return ""
}

// matching ends a sentence with what a glob selects.
func (j *Judge) matching(glob string) string {
	var found []string
	isComplete := true
	for _, top := range j.granted {
		more, isAll := matchesIn(top, top, covering(glob).Match)
		found = append(found, more...)
		isComplete = isComplete && isAll
	}
	found = slices.Compact(slices.Sorted(slices.Values(found)))
	var names []string
	for _, file := range found[:min(len(found), maxNamedFiles)] {
		names = append(names, thing(file))
	}
	if more := len(found) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	if !isComplete {
		names = append(names, "perhaps more, as there were too many files to search")
	}
	if len(names) == 0 {
		names = []string{"nothing"}
	}
	return "the files that match " + show(glob) + ", now or later, in all of the assistant's folders. " +
		"At present that is " +
		strings.Join(names, ", ") + "."
}

func describeHost(value string) string {
	host, port := splitRule(value)
	ports := "port " + port
	if port == "" {
		ports = "ports 80 and 443"
	}
	const connects = "Programs that the assistant runs can connect to "
	if rule, err := proxy.ParseRule(value); err == nil && rule.LocalPorts() != nil {
		return connects + ports + " of your own computer (" + host + "). They can do all that the program there " +
			"allows, such as read or delete a database, and that cannot be undone."
	}
	where := host
	if parent, isWildcard := strings.CutPrefix(host, "*."); isWildcard {
		where = "every site whose name ends in ." + parent
	}
	if address, err := netip.ParseAddr(host); err == nil && address.IsPrivate() {
		where += ", a device on your own network"
	}
	return connects + where + ", on " + ports +
		". They can download from there, and send there any file that they can read."
}
