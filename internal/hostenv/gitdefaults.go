package hostenv

// The functions in this file give commands a copy of the user's global git settings. The copy takes
// the place of the system's config. That is git's lowest level, so a repository's own settings, and
// those that a command makes in its private home, still override it.

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/termjail/termjail/internal/base/gitconfig"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/quote"
)

// These are git's files in defaultsFolder. The copy of a conditional include has a number after its name.
const (
	gitConfigName = "gitconfig"
	gitIgnoreName = "gitignore"
)

// gitPathKeys name a file or a folder that git reads. Commands may read it too.
var gitPathKeys = gitKeys{
	"blame":   {"ignorerevsfile"},
	"commit":  {"template"},
	"core":    {"attributesfile", "hookspath"},
	"diff":    {"orderfile"},
	"fetch":   {"skiplist"},
	"format":  {"signaturefile"},
	"fsck":    {"skiplist"},
	"gpg":     {"allowedsignersfile", "revocationfile"},
	"init":    {"templatedir"},
	"mailmap": {"file"},
}

// gitCertificateKeys name certificate authorities.
var gitCertificateKeys = gitKeys{"http": {"sslcainfo", "sslcapath", "proxysslcainfo"}}

// jailGitSettings hold in every jail.
var jailGitSettings = []gitconfig.Entry{
	// An empty helper clears the list, so that none answers for the user or opens a window.
	{Section: "credential", Name: "helper"},
	// Git need not distrust another owner's repository, since its settings run in the jail.
	{Section: "safe", Name: "directory", Value: "*"},
	// Git must not take a work tree for deleted because it lies outside the jail.
	{Section: "gc", Name: "worktreePruneExpire", Value: "never"},
}

// withheldFilter takes the place of a filter's command that holds a credential.
const withheldFilter = "echo 'termjail: the command of this git filter holds a credential, " +
	"so it runs only outside the jail' >&2; exit 1"

// A gitCopier writes the copies of the user's git config files.
type gitCopier struct {
	*builder
	// private lists the files that must stay unreadable even if they lie in a folder that is granted.
	private []string
	grants  toolGrants
	// lastNumber is the last one that was used in the name of a copy.
	lastNumber int
	err        error
}

// addGit writes git's files in defaultsFolder, grants the files that the user's settings name, and
// returns git's variables.
func (b *builder) addGit() (environment, error) {
	p := b.policy
	reader := gitConfigReader{account: b.account, stamps: map[string]string{}}
	global := reader.readGlobal()
	repository := RepositoryAround(paths.Real(p.Workspace[0]))
	p.GitIgnore = b.globalGitIgnore(gitValuesFor(global, repository.gitDir)["core.excludesfile"])

	attributes := gitconfig.Entry{Section: "core", Name: "attributesfile", Value: b.inConfigHome("git/attributes")}
	if paths.Exists(attributes.Value) {
		global = slices.Insert(global, 0, gitSetting{Entry: attributes})
	}
	c := gitCopier{
		builder: b,
		private: append(reader.files, b.inHome(".git-credentials"), b.inConfigHome("git/credentials")),
	}
	c.write(gitConfigName, slices.Concat(
		strictFilters(global),
		[]gitconfig.Entry{{Section: "include", Name: "path", Value: b.systemGitConfig()}},
		jailGitSettings,
		c.copy(global),
		[]gitconfig.Entry{{Section: "core", Name: "excludesFile", Value: defaultPath(p, gitIgnoreName)}},
	))
	p.System = slices.Concat(p.System, c.grants.readable)
	p.Deny = slices.Concat(p.Deny, c.grants.denied)

	err := errors.Join(c.err, writeDefault(p, gitIgnoreName, p.GitIgnore))
	if err == nil {
		rewrites := gitRewritesIn(gitEntriesFor(global, repository.gitDir))
		err = GitCopy{Stamps: reader.stamps, Granted: c.grants.readable, Rewrites: rewrites}.save(p)
	}
	if err != nil {
		return nil, fmt.Errorf("writing in the state folder: %w", err)
	}
	return environment{"GIT_CONFIG_PARAMETERS": b.gitOverrides(repository.values(p))}, nil
}

// globalGitIgnore returns the content of the user's global ignore file, which core.excludesFile may name.
func (a *account) globalGitIgnore(excludesFile string) string {
	file := cmp.Or(a.expandHome(excludesFile), a.inConfigHome("git/ignore"))
	if !a.isTrusted(file) || a.touchesHidden(file) {
		// A command could make it a link to any file, and then read the copy.
		return ""
	}
	content, _ := readSmall(file)
	return content + "\n"
}

func (c *gitCopier) write(name string, entries []gitconfig.Entry) {
	c.err = errors.Join(c.err, writeDefault(c.policy, name, gitconfig.Format(entries...)))
}

// newName returns a name for one more copy in defaultsFolder.
func (c *gitCopier) newName() string {
	c.lastNumber++
	return gitConfigName + "-" + strconv.Itoa(c.lastNumber)
}

// copy returns the entries that commands get for settings. A conditional include keeps its condition,
// for git to evaluate in each repository, and names a copy of its file.
func (c *gitCopier) copy(settings []gitSetting) (entries []gitconfig.Entry) {
	for _, s := range settings {
		if s.condition == "" {
			if entry, carriesOver := c.copyEntry(s.Entry); carriesOver {
				entries = append(entries, entry)
			}
			continue
		}
		if credentialText().MatchString(strings.TrimPrefix(s.condition, "hasconfig:remote.*.url:")) {
			continue
		}
		name := c.newName()
		c.write(name, c.copy(s.included))
		entries = append(entries, gitconfig.Entry{Section: "includeif." + s.condition, Name: "path", Value: name})
	}
	return entries
}

func (c *gitCopier) copyEntry(e gitconfig.Entry) (_ gitconfig.Entry, carriesOver bool) {
	switch {
	case holdsCredential(e) && isFilterCommand(e):
		e.Value = withheldFilter
	case holdsCredential(e), worksOnlyOutside(e, c.policy.Network), e.Key() == "core.excludesfile":
		return e, false
	case gitCertificateKeys.has(e):
		e.Value = c.shareCertificates(c.newName(), c.expandHome(e.Value))
		return e, e.Value != ""
	case gitPathKeys.has(e):
		e.Value = c.expandHome(e.Value)
		c.share(e.Value)
	}
	return e, true
}

// share lets commands read a file or a folder that a setting names, if that is safe.
func (c *gitCopier) share(path string) {
	if c.touchesHidden(path) || !c.grant(&c.grants.readable, path) {
		return
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return
	}
	// Git would pass over a hook that is a link to something out of sight.
	c.grantLinkedPrograms(&c.grants, path)
	for _, file := range c.private {
		if paths.Within(paths.Real(file), paths.Real(path)) && paths.Exists(file) {
			c.grants.denied = append(c.grants.denied, file)
		}
	}
}

func isFilterCommand(e gitconfig.Entry) bool {
	return gitKeys{"filter": {"clean", "smudge", "process"}}.has(e)
}

// strictFilters returns defaults that make each of the user's filters a required one. Otherwise, when
// a filter cannot run in the jail, git would store the unfiltered file and succeed. A required filter
// needs a command for both directions. See "filter" in gitattributes(5).
func strictFilters(settings []gitSetting) (defaults []gitconfig.Entry) {
	entries := gitEntriesWhere(settings, func(string) bool { return true })
	var sections []string
	for _, e := range entries {
		// A process may offer only one direction. If it cannot start, git fails anyway.
		if e.Name == "process" {
			sections = append(sections, e.Section)
		}
	}
	for _, e := range entries {
		if !isFilterCommand(e) || slices.Contains(sections, e.Section) {
			continue
		}
		sections = append(sections, e.Section)
		defaults = append(defaults,
			gitconfig.Entry{Section: e.Section, Name: "required", Value: "true"},
			gitconfig.Entry{Section: e.Section, Name: "clean", Value: "cat"},
			gitconfig.Entry{Section: e.Section, Name: "smudge", Value: "cat"})
	}
	return defaults
}

// gitOverrides returns the settings that override even a repository's own, in the form in which
// `git -c` passes settings on. values are those that the workspace has without them.
func (b *builder) gitOverrides(values gitValues) string {
	var overrides []string
	for _, key := range gitSigningKeys {
		overrides = append(overrides, key+"=false")
	}
	// Git LFS installs its hooks whenever it filters a file, and each time that would be a held change.
	// It goes on without them if it is given a file for their folder.
	if arguments, isStock := strings.CutPrefix(values["filter.lfs.process"], "git-lfs "); isStock {
		noHooks := quote.POSIX("core.hooksPath=" + filepath.ToSlash(defaultPath(b.policy, gitConfigName)))
		overrides = append(overrides, "filter.lfs.process=git -c "+noHooks+" lfs "+arguments)
	}
	for i, override := range overrides {
		overrides[i] = quote.POSIX(override)
	}
	return strings.Join(overrides, " ")
}
