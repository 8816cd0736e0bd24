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
	"github.com/termjail/termjail/internal/permit/approval"
	"github.com/termjail/termjail/internal/statedir"
)

const approveHelp = `Answer what waits for you: a call that needs approval, or a held change to
protected files. Without an id, list all of these, of every workspace.

With an id, show the call or the diff, and on a terminal ask first. A call can
then run once. A change is applied exactly as shown, unless one of its files has
changed since (in a git config: one of its settings). Calls wait for an hour,
and changes for 30 days.

  --decline    drop the call or the change
`

// approve answers the call or the held change with an id. Without an id, it lists all that wait.
func approve(args []string) int {
	args, declines := takeSwitch(args, "--decline")
	if i := slices.IndexFunc(args, isFlag); i >= 0 {
		return failf(exitUsage, "unknown flag %.80q; approve takes only --decline", args[i])
	}
	if len(args) > 1 {
		return failf(exitUsage, "approve takes one id")
	}
	root, err := config.StateRoot()
	if err != nil {
		return failf(exitFailure, "%v", err)
	}
	switch {
	case len(args) == 1:
		return answer(root, strings.ToLower(args[0]), declines)
	case declines:
		return failf(exitUsage, `--decline needs an id; "termjail approve" lists them`)
	}
	return listWaiting(root)
}

func listWaiting(stateRoot string) int {
	var list strings.Builder
	for _, r := range approval.In(stateRoot).Waiting() {
		list.WriteString(describeRequest(r))
	}
	for _, dir := range statedir.List(stateRoot) {
		for _, s := range held.Waiting(dir) {
			list.WriteString(describeWaiting(s))
		}
	}
	return printOut(cmp.Or(list.String(), "No call waits for approval, and no change is held.\n"))
}

// answer finds what an id stands for, and approves or declines it.
func answer(stateRoot, id string, declines bool) int {
	approvals := approval.In(stateRoot)
	for _, r := range approvals.Waiting() {
		if r.ID == id {
			return answerCall(approvals, r, declines)
		}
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
		case err == nil && declines:
			return declineChange(state, change)
		case err == nil:
			return approveChange(state, change)
		case declines:
			return dropChange(state, id)
		default:
			return failf(exitFailure, "nothing was changed: %v; --decline drops it", err)
		}
	}
	return failf(exitFailure, `nothing waits under the id %.80q: it was answered, has expired, or got a new id as `+
		`its command changed more; "termjail approve" lists all that waits`, id)
}

func answerCall(approvals approval.Store, r approval.Request, declines bool) int {
	// The user has only the model's word for what the id stands for, so the call is shown first.
	if status := printOut(describeRequest(r)); status != 0 {
		return status
	}
	if declines {
		if err := approvals.Decline(r); err != nil {
			return failf(exitFailure, "the call was not dropped: %v", err)
		}
		return printOut("Declined. The call will not run.\n")
	}
	if !userAgrees("Let it run once?") {
		return failf(exitFailure, "nothing was approved")
	}
	if err := approvals.Grant(r); err != nil {
		return failf(exitFailure, "nothing was approved: %v", err)
	}
	return printOut("Approved. The same call will now run, once.\n")
}

func describeRequest(r approval.Request) string {
	return fmt.Sprintf("%s  in %s\n  %s\n", r.ID, oneLine(r.Dir), oneLine(r.Command))
}

// userAgrees asks a question on a terminal. Without one, giving the id was the answer.
func userAgrees(question string) bool {
	if !isTerminal(os.Stdin) {
		return true
	}
	fmt.Print(question + " [y/N] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer means no
	return strings.HasPrefix(strings.ToLower(answer), "y")
}
