package explain

// This file explains why a command could not use a credential, and which grant would let git use one.

import (
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/network/credential/remote"
)

// NoWayToCredentials is for a jail whose commands cannot reach the server's proxy.
func NoWayToCredentials() string {
	const start = "Commands cannot use the user's credentials, since this jail has no proxy. " +
		"The user can give it one by "
	if onWindows {
		return start + allowLoopback.with() + "."
	}
	return start + acceptOpen.with("network") + "."
}

// CredentialsFail is for a command that runs without the credentials that the user has given.
func CredentialsFail(cause error) string {
	return "This command cannot use the user's credentials: " + cause.Error() + ". The next one tries again."
}

// examineFailures adds what the server has said of the uses of credentials.
func (d *diagnosis) examineFailures() {
	for _, failure := range d.Failures {
		note := failure.Text
		if failure.Need != (remote.Need{}) {
			note += " " + d.howToMeet(failure.Need)
		}
		d.notes.add(note)
	}
}

// isAboutFailure reports whether a line comes from a failure that the server has explained. Such a line may quote
// a program that ran outside the jail.
func (d *diagnosis) isAboutFailure(l line) bool {
	return len(d.Failures) > 0 && l.has(slices.Concat(signingPhrases, []string{"termjail: "})...)
}

// howToMeet words the one grant that lets git do what it has tried.
func (d *diagnosis) howToMeet(need remote.Need) string {
	if need.IsPush && need.Branch == "" {
		need.Branch = d.guessNeed().Branch
	}
	name, value := need.Grant()
	if d.harmOf(setting(name), value) != 0 {
		return onlyOutside
	}
	if need.Branch == "" {
		return d.advise("git to fetch it", setting(name), value)
	}
	return d.advise("that push", setting(name), value)
}

// gitLoginNote is for a git that has failed for want of a login, without coming to the server.
func (d *diagnosis) gitLoginNote() string {
	need := d.guessNeed()
	if need.Remote == (remote.Remote{}) {
		return gitCredentialsNote
	}
	return "The user's git credentials and ssh keys stay outside the jail, so git cannot log in to " +
		need.Remote.String() + ". " + d.howToMeet(need)
}

// explainLocalRemote explains a repository on the user's localhost, which git does not reach through the proxy.
func (d *diagnosis) explainLocalRemote(l line) string {
	if !l.has("fatal: unable to access '") || !l.has("connect") || len(d.Failures) > 0 {
		return ""
	}
	need := d.guessNeed()
	t := need.Remote.Target
	if !t.IsLocalhost() || !slices.Contains(d.listeningPorts(), int(t.Port)) {
		return ""
	}
	return "The repository " + need.Remote.String() + " is outside the jail. " + d.howToMeet(need)
}

// explainTagMessage explains a tag that would have needed no message if it were not to be signed.
func (d *diagnosis) explainTagMessage(l line) string {
	if !d.SignsCommits || !l.has("please supply the message using either -m or -f") {
		return ""
	}
	isForTag := func(words []string) bool { return slices.Contains(words, "tag") }
	if !slices.ContainsFunc(d.commandLine().gitCalls, isForTag) {
		return ""
	}
	return "The user has tags signed, and a signed tag needs a message. " +
		"Use git tag -m MESSAGE, or git tag --no-sign for a plain one."
}

// quotedRemote matches the address in git's own errors. That of a failed login has no path.
var quotedRemote = lazyRegexp(`(?:unable to access|clone of|Authentication failed for) '([^']+)'`)

// guessNeed works out from the command line what git has wanted. Its remote is the zero one if that is unclear.
func (d *diagnosis) guessNeed() (need remote.Need) {
	r := d.repository()
	subcommand, operands := d.commandLine().lastGitTransfer()
	operands = append(operands, "", "")
	need.IsPush = subcommand == "push"
	operand := operands[0]
	if match := quotedRemote().FindStringSubmatch(d.Stderr + d.Stdout); match != nil {
		operand = match[1]
	}
	need.Remote, _ = remote.Parse(r.AddressOf(d.Policy, operand, need.IsPush))
	if !need.IsPush {
		return need
	}
	// A refspec has the form [+]SOURCE[:DESTINATION].
	refspec := strings.TrimPrefix(operands[1], "+")
	branch := strings.TrimPrefix(refspec[strings.LastIndex(refspec, ":")+1:], remote.BranchPrefix)
	if branch == "" || branch == "HEAD" || strings.Contains(branch, "*") || strings.Contains(branch, "$") {
		branch = r.Branch()
	}
	if remote.IsBranchName(branch) {
		need.Branch = branch
	}
	return need
}

// lastGitTransfer returns the last of git's subcommands that uses a remote, with its operands.
func (c *commandLine) lastGitTransfer() (subcommand string, operands []string) {
	isTransfer := func(word string) bool {
		return slices.Contains([]string{"push", "fetch", "pull", "clone", "ls-remote"}, word)
	}
	takesValue := []string{"-b", "--branch", "--depth", "-o", "--origin", "-c", "-j", "--jobs", "--filter", "-s", "-X"}
	for _, words := range c.gitCalls {
		i := slices.IndexFunc(words, isTransfer)
		if i < 0 {
			continue
		}
		subcommand, operands = words[i], nil
		for ; i+1 < len(words); i++ {
			if !strings.HasPrefix(words[i+1], "-") && !slices.Contains(takesValue, words[i]) {
				operands = append(operands, words[i+1])
			}
		}
	}
	return subcommand, operands
}
