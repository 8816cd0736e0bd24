package explain

// The functions in this file explain what git lacks in the jail: credentials, keys, and the parts of a
// repository that lie outside the workspace.

import (
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/hostenv"
)

const (
	gitCredentialsNote = "The user's git credentials and ssh keys stay outside the jail, so git cannot log in to " +
		"this remote. The user can let it fetch with --git-remote and the repository's address, and push with " +
		"--git-push and the branch. Or they can run this git command in a terminal of their own."
	sshKeysNote = "The user's ssh keys, agent and known hosts stay outside the jail. " +
		"Ask the user to run this command in a terminal of their own."
	lfsHookNote = "This repository has files in Git LFS but no pre-push hook, so a push would send only their " +
		"pointers. Run `git lfs update`, whose hooks are held for the user to approve."
)

func (d *diagnosis) signingFailedNote() string {
	if d.SignsCommits {
		return "termjail signs with the user's key, which stays outside the jail. That works only with the " +
			"settings that git has here, so leave out any of your own for gpg.format and gpg.program."
	}
	return "The user's signing key stays outside the jail, so nothing can be signed here. Do it without signing, " +
		"or ask the user to run this git command in a terminal of their own. " + howToSign()
}

func unsignedNote() string {
	return "Commits and tags that are made in the jail are unsigned, although the user's git settings ask " +
		"for signing: the key stays outside. Tell the user, who can sign in a terminal of their own, " +
		"with `git commit --amend --no-edit` or `git rebase --force-rebase BASE`. " + howToSign()
}

func howToSign() string { return "They can have termjail sign by " + signCommits.with() + "." }

// GitCannotRead words a file or a folder that the user's git settings have come to name since the jail started.
func (e *Explainer) GitCannotRead(path string) string {
	note := "The user's git settings now name " + quote.Display(path) + ", which git in the jail "
	if e.canRequest(allowRead, path) {
		return note + "cannot read yet. " + howToRequest("that", allowRead, []string{path}, "restarting termjail")
	}
	return note + "can read only after the user restarts termjail."
}

// A keyFailure is a failure for want of a credential or a key.
type keyFailure struct {
	// signs are phrases of which one must be somewhere in the output.
	signs []string
	// lines are phrases of the lines that the note then explains. Some of those lines name the file of a
	// key, which no note may offer to grant.
	lines []string
	note  func(*diagnosis) string
}

var (
	httpLoginPhrases = []string{"could not read username for", "could not read password for", "git credentials for "}
	sshLoginPhrases  = []string{"permission denied (publickey", "host key verification failed"}
	sshPhrases       = slices.Concat(sshLoginPhrases, []string{".ssh", "identity file", "load key", "known hosts"})
	signingPhrases   = []string{"failed to sign", "unable to sign", "couldn't load public key", "user.signingkey"}
)

var keyFailures = []keyFailure{
	{signs: httpLoginPhrases, lines: httpLoginPhrases, note: (*diagnosis).gitLoginNote},
	{
		// Opening the network would not help ssh, which would then fail to log in.
		signs: []string{"could not read from remote repository"},
		lines: slices.Concat(sshPhrases, []string{"ssh: could not resolve", "ssh: connect to"}),
		note:  (*diagnosis).gitLoginNote,
	},
	{signs: sshLoginPhrases, lines: sshPhrases, note: func(*diagnosis) string { return sshKeysNote }},
	{
		signs: slices.Concat(signingPhrases, []string{"failed to write commit object"}),
		lines: slices.Concat(signingPhrases, sshPhrases, []string{"gpg: "}),
		note:  (*diagnosis).signingFailedNote,
	},
}

// explainKey explains a line that is part of a [keyFailure].
func (d *diagnosis) explainKey(l line) string {
	for _, failure := range keyFailures {
		if l.has(failure.lines...) && d.outputHas(failure.signs...) {
			return failure.note(d)
		}
	}
	return ""
}

// outputHas is [line.has] for all that the command printed.
func (d *diagnosis) outputHas(phrases ...string) bool {
	return line{lower: strings.ToLower(d.Stderr + d.Stdout)}.has(phrases...)
}

// repositoryErrors are how git says that it cannot find, lock or check out a repository.
var repositoryErrors = []string{
	"not a git repository", "/.git': ", ".lock': ", "unable to unlink old '", "error: unable to create file ",
}

// explainRepository explains an error of git's in a repository that is only in part in the workspace.
func (d *diagnosis) explainRepository(l line) string {
	if !l.has(repositoryErrors...) {
		return ""
	}
	return d.repositoryNote(d.repository())
}

// repository returns the repository in which the command has worked, if that was in a workspace.
func (d *diagnosis) repository() hostenv.Repository {
	dir := paths.Real(d.resolve("."))
	if !paths.WithinAny(dir, paths.RealAll(d.grantedFolders())) {
		return hostenv.Repository{}
	}
	return hostenv.RepositoryAround(dir)
}

// repositoryNote names the grant that git needs in a repository, or returns "" if it needs none. That is
// the whole work tree: git would take files that it cannot see for deleted, and cannot switch branches
// around files that it cannot write.
func (d *diagnosis) repositoryNote(r hostenv.Repository) string {
	grant, granted := allowWrite, slices.Concat(d.Policy.Workspace, d.Policy.Write)
	if d.Policy.ReadOnly {
		grant, granted = allowRead, d.grantedFolders()
	}
	if r.Top == "" {
		return ""
	}
	granted = paths.RealAll(granted)
	var needed []string
	for _, dir := range []string{r.Top, r.CommonDir} {
		if !paths.WithinAny(dir, slices.Concat(granted, needed)) {
			needed = append(needed, dir)
		}
	}
	if len(needed) == 0 {
		return ""
	}
	return "This folder belongs to a git repository that reaches outside the workspace, to " +
		quote.Display(needed[0]) + ", so git cannot work as it should. Do not run git init here. " +
		d.advise("it", grant, needed...)
}

var (
	runsGit = lazyRegexp(`\bgit\b`)
	// mayCommit matches a command line that may make a commit or a tag, and printsCommit what git prints
	// for a commit that an alias or a script has made.
	mayCommit    = lazyRegexp(`\bgit\b[^\n;&|]*\s(commit|tag|merge|rebase|cherry-pick|revert|am|pull)(\s|;|$)`)
	printsCommit = lazyRegexp(`(?m)^\[[^\]\n]+ [0-9a-f]{7,}\] `)
)

// examineRepository tells, once, what git has done otherwise than outside the jail, without any error.
func (d *diagnosis) examineRepository() {
	commits := mayCommit().MatchString(d.Command) || printsCommit().MatchString(d.Stdout)
	if !commits && !runsGit().MatchString(d.Command) {
		return
	}
	r := d.repository()
	granted := paths.RealAll(d.grantedFolders())
	if r.Top == "" || !paths.WithinAny(r.CommonDir, granted) {
		return
	}
	if !paths.WithinAny(r.Top, granted) && !d.outputHas(repositoryErrors...) {
		// This is told each time, since git's answers are wrong.
		d.notes.add("Git takes the repository's files outside the workspace for deleted, so do not commit or " +
			"stash them. " + d.repositoryNote(r))
	}
	if commits && !d.SignsCommits && !slices.Contains(d.notes, d.signingFailedNote()) && r.AsksToSign(d.Policy) {
		d.notes.add(d.Told.once(unsignedNote()))
	}
	if commits && r.LacksLFSHook(d.Policy) {
		d.notes.add(d.Told.once(lfsHookNote))
	}
}
