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
// Each sentence and each path starts a line, so that a dialog seldom has to break one. The text has nothing
// invisible in it.
func Describe(cfg *config.Config, g config.Grant) string {
	lines := NewJudge(cfg.ChosenPolicy()).describe(cfg, g)
	if isPathSetting(g.Setting) {
		lines = append(lines, describeExceptions(cfg, g)...)
	}
	return strings.Join(lines, "\n")
}

// describeExceptions warns that the globs which the user has allowed so far will hold in a new folder too.
func describeExceptions(cfg *config.Config, g config.Grant) (lines []string) {
	policy := cfg.ChosenPolicy()
	add := func(start string, globs []string) {
		if len(globs) == 0 {
			return
		}
		var names []string
		for _, glob := range globs {
			names = append(names, show(glob))
		}
		lines = append(lines, "Because of what you have allowed before, "+start, listItem+strings.Join(names, ", "))
	}
	add("the assistant can read these secret files there:", policy.Secret.Except)
	add("its programs can use these secret files there:", policy.UsableSecrets)
	if g.Setting != allowRead {
		add("the assistant can change these protected files there:", policy.Protected.Except)
	}
	return lines
}

const (
	reading  = "The assistant can read, but not change,"
	writing  = "The assistant can read, change and delete"
	sent     = "What the assistant reads is sent to the service that runs it."
	noUndo   = "Its changes there cannot be undone."
	listItem = "    "
)

func (j *Judge) describe(cfg *config.Config, g config.Grant) (lines []string) {
	switch g.Setting {
	case workspace:
		const shared = "All else that you have allowed in this workspace holds there too."
		if cfg.ReadOnly {
			return j.describePath(reading, g.Value, shared)
		}
		if cfg.UndoOff != "" {
			return j.describePath(writing, g.Value, noUndo, shared)
		}
		return j.describePath(writing, g.Value, "Its changes there can be undone.", shared)
	case allowRead:
		return j.describePath(reading, g.Value)
	case allowWrite:
		return j.describePath(writing, g.Value, noUndo)
	case useSecret:
		return append(j.describeGlob("The assistant's programs can use the passwords and keys in", g.Value),
			"termjail hides those values from the assistant.",
			"A program that is written to show or send them can still do so.")
	case reveal:
		return append(j.describeGlob("The assistant can read and change the passwords and keys in", g.Value), sent)
	case unprotect:
		return append(j.describeGlob("The assistant can change, without asking you again,", g.Value),
			"Your editor or other programs obey such files, so a change can run anything on your computer.")
	case publish:
		return []string{
			"Your browser can open http://localhost:" + g.Value + ", where a program of the assistant's answers.",
			"Other computers cannot.",
			"A page from there runs in your browser, which can reach the internet.",
		}
	case gitRemote, gitPush:
		return describeGit(cfg.Credentials.Git, g)
	default:
		return describeHost(g.Value)
	}
}

// describePath completes the start of a sentence with a file or a folder, and adds remarks.
func (j *Judge) describePath(start, resolved string, remarks ...string) []string {
	lines := slices.Concat([]string{start, listItem + describeEntry(resolved)}, remarks, []string{sent})
	if key := j.unhiddenKey(resolved); key != "" {
		return append(lines, "That includes the private key "+show(key)+".")
	}
	if isFolder(resolved) {
		return append(lines, "Secret files there, such as .env, are treated like those in the workspace.")
	}
	return lines
}

func describeEntry(resolved string) string {
	if isFolder(resolved) {
		return "everything in the folder " + show(resolved)
	}
	return "the file " + show(resolved)
}

// describeGlob completes the start of a sentence with what a glob selects.
func (j *Judge) describeGlob(start, glob string) []string {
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
		names = append(names, describeEntry(file))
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
	lines := []string{
		start, listItem + "the files that match " + show(glob) + ",",
		"now or later, in all of the assistant's folders. At present that is",
	}
	for _, name := range names {
		lines = append(lines, listItem+name)
	}
	return lines
}

func describeHost(value string) []string {
	host, port := splitRule(value)
	ports := "port " + port
	if port == "" {
		ports = "ports 80 and 443"
	}
	const connects = "The assistant's programs can connect to"
	if rule, err := proxy.ParseRule(value); err == nil && rule.LocalPorts() != nil {
		return []string{
			connects, listItem + ports + " of your own computer (" + host + ")",
			"They can do all that the program there allows, such as read or delete a database.",
			"That cannot be undone.",
		}
	}
	where := host
	if parent, isWildcard := strings.CutPrefix(host, "*."); isWildcard {
		where = "every site whose name ends in ." + parent
	}
	if address, err := netip.ParseAddr(host); err == nil && address.IsPrivate() {
		where += ", a device on your own network"
	}
	return []string{
		connects, listItem + where + ", on " + ports,
		"They can download from there, and send there any file that they can read.",
	}
}
