package whitelist

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/quote"
)

const (
	// maxScript bounds what is parsed.
	maxScript = 64 << 10
	// maxShown bounds, in bytes, each piece of a command that a refusal quotes.
	maxShown = 100
)

// allowedForms ends the refusal of a construct that the whitelist cannot see through.
const allowedForms = "only programs with arguments, joined by | && || ; or &, and redirections, can be judged"

// A Finder returns the path of the trusted program with a name, or "" if there is none. A program
// is trusted if commands cannot replace it.
type Finder func(name string) string

// A RefusalError says why a command may not run.
type RefusalError struct {
	// Why is a clause, which names the program if one is the cause.
	Why string
	// Remedy is a rule that would allow the call. It is empty if none would.
	Remedy string
}

func (r *RefusalError) Error() string { return r.Why }

func refuse(format string, args ...any) error {
	return &RefusalError{Why: fmt.Sprintf(format, args...)}
}

// shown quotes a piece of a command for a refusal.
func shown(text string) string { return quote.Short(text, maxShown) }

// A Pass is a command that may run.
type Pass struct {
	// Run is the rewritten script for the shell, or the path of the one program.
	Run string
	// Ask says that the user must approve it first.
	Ask bool
}

// Script judges a command for the shell of that name. An error is a [*RefusalError].
func (l *List) Script(shell, script string, find Finder) (pass Pass, err error) {
	j := &judge{rules: l.rules, find: find}
	switch {
	case len(script) > maxScript:
		err = refuse("a command can have at most 64 KiB")
	case strings.ContainsRune(script, 0):
		err = refuse("the command has a NUL byte")
	case shell == "pwsh" || shell == "powershell":
		pass.Run, err = j.rewriteWindows(script, powerShell)
	case shell == "cmd":
		pass.Run, err = j.rewriteWindows(script, cmdShell)
	case slices.Contains([]string{"bash", "sh", "dash", "zsh", "ksh", "ash"}, shell):
		pass.Run, err = j.rewritePOSIX(script)
	default:
		err = refuse("the commands of the shell %s cannot be parsed; those of bash, sh, zsh, PowerShell and cmd can",
			shown(shell))
	}
	pass.Ask = j.needsApproval
	return pass, err
}

// Program judges a program that is started with no shell. An error is a [*RefusalError].
func (l *List) Program(argv []string, find Finder) (Pass, error) {
	args := make([]word, len(argv)-1)
	for i, arg := range argv[1:] {
		args[i].text = arg
	}
	j := &judge{rules: l.rules, find: find}
	program, err := j.checkCall(argv[0], args)
	return Pass{Run: program, Ask: j.needsApproval}, err
}

// AllowsAll reports whether a program may run with any arguments, and without approval.
func (l *List) AllowsAll(name string, find Finder) bool {
	j := &judge{rules: l.rules, find: find}
	_, err := j.checkCall(name, []word{{expands: true}})
	return err == nil && !j.needsApproval
}

// A word is a program's name or an argument, without its quotes.
type word struct {
	text string
	// expands says that the shell will turn it into any number of unknown arguments.
	expands bool
}

// A judge checks the calls of one command against the rules.
type judge struct {
	rules []rule
	find  Finder
	// isBuiltIn reports whether the shell has a harmless command of that name. Without a shell it is nil.
	isBuiltIn func(name string) bool
	// needsApproval is set once a call may match a rule that asks.
	needsApproval bool
}

// checkCall returns the path to start for a program as it was typed, or "" for a command that is
// built into the shell.
func (j *judge) checkCall(typed string, args []word) (string, error) {
	name := canonical(typed)
	if err := j.checkRestrictions(typed, args); err != nil {
		return "", err
	}
	names := []string{name}
	// A trusted program's own path means the same as its name.
	if base := path.Base(name); base != name && canonical(j.find(base)) == name {
		names = append(names, base)
	}
	listsProgram := func(r rule) bool { return r.effect != deny && slices.Contains(names, r.program) }
	permitsCall := func(r rule) bool { return listsProgram(r) && r.surelyMatches(args) }
	switch {
	case !slices.ContainsFunc(j.rules, listsProgram):
		return "", &RefusalError{Why: shown(typed) + " is not on the whitelist", Remedy: j.remedy(typed, nil)}
	case !slices.ContainsFunc(j.rules, permitsCall):
		why := shown(typed) + " is not on the whitelist with these arguments"
		return "", &RefusalError{Why: why, Remedy: j.remedy(typed, args)}
	case strings.Contains(name, "/"):
		return typed, nil
	}
	// Some systems have a program called cd, but only the shell's own can change the shell's folder.
	if found := j.find(name); found != "" && name != "cd" {
		return found, nil
	}
	if j.isBuiltIn != nil && j.isBuiltIn(name) {
		return "", nil
	}
	return "", refuse("%s is on the whitelist, "+
		"but no program of that name is in a folder of the PATH that commands cannot write", shown(typed))
}

// remedy returns a rule that allows a program with the arguments up to its first operand, such as
// "git log". It returns "" if there is no such program, or no rule can name it.
func (j *judge) remedy(typed string, args []word) string {
	name := canonical(typed)
	isBuiltIn := j.isBuiltIn != nil && j.isBuiltIn(name)
	if !strings.Contains(name, "/") && !isBuiltIn && j.find(name) == "" {
		return ""
	}
	remedy := ""
	for i, w := range append([]word{{text: typed}}, args...) {
		longer := strings.TrimSpace(remedy + " " + w.text)
		r, err := parseRule(longer)
		if err != nil || w.expands || len(r.args) != i || r.effect != allow || !r.surelyMatches(args) {
			break
		}
		remedy = longer
		if i > 0 && !isOption(w.text) {
			break
		}
	}
	return remedy
}

// checkRestrictions applies the rules that deny or ask. They err on the strict side: one applies to
// a program of that name in any folder, and to arguments that only might match.
func (j *judge) checkRestrictions(typed string, args []word) error {
	for _, r := range j.rules {
		if r.effect == allow || !isSameProgram(r.program, canonical(typed)) || !r.mayMatch(args) {
			continue
		}
		if r.effect == deny {
			return refuse("the rule %s forbids this use of %s", shown(r.String()), shown(typed))
		}
		j.needsApproval = true
	}
	return nil
}

// surelyMatches reports whether the arguments start with the rule's, however the shell expands them.
func (r rule) surelyMatches(args []word) bool {
	if len(args) < len(r.args) {
		return false
	}
	return slices.EqualFunc(r.args, args[:len(r.args)], func(want string, arg word) bool {
		return !arg.expands && matchesArgument(want, arg.text)
	})
}

// mayMatch reports whether the arguments might start with the rule's, once options and their values
// are skipped. So "git push" may match `git -C dir push`. It is not known which options take a
// value, so every reading is followed at once.
func (r rule) mayMatch(args []word) bool {
	// reached[n] says that, in some reading, the first n of the rule's arguments have come so far.
	reached := make([]bool, len(r.args)+1)
	reached[0] = true
	mayBeValue := false
	for _, arg := range args {
		mayExpandToMatch := arg.expands && slices.Contains(reached, true)
		if reached[len(r.args)] || mayExpandToMatch {
			return true
		}
		for n := len(r.args); n >= 0; n-- {
			// An option in the rule may come after any operands, as in `git reset HEAD --hard`.
			awaitsOption := n < len(r.args) && mayMeanOption(r.args[n])
			maySkip := isOption(arg.text) || mayBeValue || awaitsOption
			stays := reached[n] && maySkip
			advances := n > 0 && reached[n-1] && mayMean(r.args[n-1], arg.text)
			reached[n] = stays || advances
		}
		mayBeValue = isOption(arg.text) && !strings.Contains(arg.text, "=")
	}
	return reached[len(r.args)]
}

func matchesArgument(want, arg string) bool { return want == anyArgument || want == arg }

func isOption(arg string) bool { return strings.HasPrefix(arg, "-") }
