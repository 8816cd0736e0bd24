package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/held"
	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/permit/question"
	"github.com/termjail/termjail/internal/statedir"
)

const approveHelp = `Answer what waits for you: a call that needs approval, a request for access, or
a held change to protected files. Without an id, list all of these, of every
workspace.

With an id, show the call, the grant or the diff, and on a terminal ask first.
A call can then run once, and a grant holds until the server stops. A change is
applied exactly as shown, unless one of its files has changed since (in a git
config: one of its settings). Changes wait for 30 days, and the rest for an hour.

  --always     allow the call or the access in that workspace from now on
  --decline    say no, and drop it
`

// approve answers the question with an id. Without an id, it lists all that wait.
func approve(args []string) int {
	args, declines := takeSwitch(args, "--decline")
	args, isAlways := takeSwitch(args, "--always")
	if i := slices.IndexFunc(args, isFlag); i >= 0 {
		return failf(exitUsage, "unknown flag %.80q; approve takes only --always and --decline", args[i])
	}
	if len(args) > 1 {
		return failf(exitUsage, "approve takes one id")
	}
	root, err := config.StateRoot()
	if err != nil {
		return failf(exitFailure, "%v", err)
	}
	wanted, flag := question.ThisTime, ""
	switch {
	case declines && isAlways:
		return failf(exitUsage, "give --always or --decline, not both")
	case declines:
		wanted, flag = question.No, "--decline"
	case isAlways:
		wanted, flag = question.Always, "--always"
	}
	switch {
	case len(args) == 1:
		return answer(root, strings.ToLower(args[0]), wanted)
	case flag != "":
		return failf(exitUsage, `%s needs an id; "termjail approve" lists them`, flag)
	}
	return listWaiting(root)
}

func listWaiting(stateRoot string) int {
	var list strings.Builder
	for _, q := range question.WaitingRequests(stateRoot) {
		list.WriteString(q.ID + "  " + q.Summary + "\n")
	}
	for _, dir := range statedir.List(stateRoot) {
		for _, s := range held.Waiting(dir) {
			list.WriteString(describeWaiting(s))
		}
	}
	return printOut(cmp.Or(list.String(), "No call waits for approval, and no change is held.\n"))
}

// answer finds what an id stands for, and gives it the answer that the command line has.
func answer(stateRoot, id string, wanted question.Answer) int {
	if q, found := question.FindRequest(stateRoot, id); found {
		return answerRequest(q, wanted)
	}
	for _, dir := range statedir.List(stateRoot) {
		state, err := held.Open(dir)
		if err != nil {
			continue // Nothing was ever held there.
		}
		defer state.Close()
		change, err := held.Load(state, id)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case wanted == question.Always:
			return failf(exitUsage, `a held change is approved only as it is shown, so leave out --always; `+
				`"termjail allow --unprotect GLOB" lets the assistant change such files freely`)
		case err == nil && wanted == question.No:
			return declineChange(state, change, question.AboutHeld(dir, change.Summary))
		case err == nil:
			return approveChange(question.NewChange(state, change), question.AboutHeld(dir, change.Summary))
		case wanted == question.No:
			return dropChange(state, id)
		default:
			return failf(exitFailure, "nothing was changed: %v; --decline drops it", err)
		}
	}
	return failf(exitFailure, `nothing waits under the id %.80q: it was answered, has expired, or got a new id as `+
		`its command changed more; "termjail approve" lists all that waits`, id)
}

// answerRequest answers a question about a call or about access.
func answerRequest(q question.Question, wanted question.Answer) int {
	// The user has only the model's word for what the id stands for, so the question is shown first.
	if status := printOut(q.Whole() + "\n\n"); status != 0 {
		return status
	}
	switch {
	case wanted == question.ThisTime && !q.OffersThisTime:
		return failf(exitFailure, "nothing was approved: the server that asked has stopped; "+
			"--always grants it for later servers")
	case wanted == question.Always && !q.OffersAlways:
		return failf(exitFailure, "nothing was approved: an older termjail has asked this; leave out --always")
	}
	given := wanted
	if wanted != question.No {
		if given = askInTerminal(promptFor(q, wanted), q, wanted); given == question.No {
			return failf(exitFailure, "nothing was approved; it still waits, and --decline drops it")
		}
	}
	if err := q.AnswerInTerminal(given); err != nil {
		return failf(exitFailure, "the answer was not taken: %v", err)
	}
	return printOut(confirmations[q.Kind][given] + "\n")
}

func promptFor(q question.Question, wanted question.Answer) string {
	switch {
	case wanted == question.Always:
		return "Allow it always for this workspace?"
	case q.Kind == question.Call:
		return "Let it run once?"
	default:
		return "Grant it until the server stops?"
	}
}

var confirmations = map[question.Kind]map[question.Answer]string{
	question.Call: {
		question.No:       "Declined. The call will not run.",
		question.ThisTime: "Approved. The same call will now run, once.",
		question.Always:   `Approved. It now runs without a question; "termjail allow" lists it.`,
	},
	question.Access: {
		question.No:       "Declined. Nothing was granted.",
		question.ThisTime: "Granted, from the next call until the server stops.",
		question.Always:   `Granted, from the next call on; "termjail allow --remove" takes it back.`,
	},
}

// askInTerminal has the user confirm the yes that the command line has given. Without a terminal, giving
// the id was the answer.
func askInTerminal(prompt string, q question.Question, wanted question.Answer) question.Answer {
	if !isTerminal(os.Stdin) {
		return wanted
	}
	offersBoth := wanted == question.ThisTime && q.OffersAlways
	if offersBoth {
		fmt.Println(`To allow it always for this workspace, answer "always".`)
	}
	fmt.Print(prompt + " [y/N] ")
	line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer means no
	line = strings.ToLower(strings.TrimSpace(line))
	switch {
	case strings.HasPrefix(line, "y"):
		return wanted
	case offersBoth && line == "always":
		return question.Always
	default:
		return question.No
	}
}
