package jail

import (
	"fmt"
	"slices"
	"strings"
)

// A Guarantee is something that a command cannot do.
type Guarantee string

// The guarantees, each with what a command cannot do while it holds.
const (
	Writes    Guarantee = "writes"    // change a file outside the writable folders
	Reads     Guarantee = "reads"     // read a file that the policy does not grant
	Secrets   Guarantee = "secrets"   // read a secret file
	Protected Guarantee = "protected" // leave a protected file changed
	Net       Guarantee = "network"   // reach a listener outside by IP
	Sockets   Guarantee = "sockets"   // reach one by a unix socket or named pipe
	TreeKill  Guarantee = "tree_kill" // leave a process alive once it is killed
	Memory    Guarantee = "memory"    // stay above the memory cap
	Processes Guarantee = "processes" // stay above the process cap

	// Credentials is that a command cannot get the keys and tokens in the user's files and agents, or in the
	// variables of the calling program.
	Credentials Guarantee = "credentials"
)

// Guarantees lists every [Guarantee], in the order in which people read them.
func Guarantees() []Guarantee {
	return []Guarantee{Writes, Reads, Secrets, Protected, Net, Sockets, TreeKill, Memory, Processes, Credentials}
}

// State is how well a guarantee holds.
type State string

// The states, from the strongest to the weakest.
const (
	Enforced State = "enforced" // the kernel refuses
	Watched  State = "watched"  // the jail notices, and stops or reverts it
	Partial  State = "partial"  // the main canary holds, but there are known ways round
	Open     State = "open"     // nothing stops it
)

// A Verdict is what came of trying one guarantee.
type Verdict struct {
	State State `json:"state"`
	// By names the mechanism that holds the guarantee, or why none does.
	By string `json:"by"`
	// Gaps lists the known ways round a [Partial] guarantee.
	Gaps []string `json:"gaps,omitempty"`
	// Fix says what would make a weak guarantee stronger. It is worded for
	// users of the termjail command, and may span lines.
	Fix string `json:"fix,omitempty"`
}

// withGaps returns v as a [Partial] verdict with more gaps, or unchanged if there are none.
func (v Verdict) withGaps(gaps ...string) Verdict {
	if len(gaps) > 0 {
		v.State = Partial
		v.Gaps = append(slices.Clip(v.Gaps), gaps...)
	}
	return v
}

// networkLeftOn is the claim for [Net] under [NetworkOn].
var networkLeftOn = Verdict{State: Open, By: "--network on", Fix: "Leave out --network on."}

// uncapped is the claim for a cap that the policy does not set. flag is the one that would set it.
func uncapped(flag string) Verdict {
	return Verdict{State: Open, By: "no cap is set", Fix: "Give " + flag + " a value."}
}

// leftOut is the reason for a mechanism that the policy does without.
const leftOut = "left out by --without"

// A Report says what a jail holds on this machine.
type Report struct {
	// Platform is GOOS/GOARCH.
	Platform   string                `json:"platform"`
	Workspace  []string              `json:"workspace"`
	Guarantees map[Guarantee]Verdict `json:"guarantees"`
	// Missing gives, for each mechanism that is not in use, the reason.
	Missing map[Mechanism]string `json:"missing,omitempty"`
	// Broken says, for each of [Policy.Exercises] and [Policy.Shells] that fails in the jail, how.
	Broken []string `json:"broken,omitempty"`
	// Cleanup is [Mode.Cleanup].
	Cleanup []string `json:"cleanup,omitempty"`
}

// Require returns an [*OpenError] if any of the guarantees is open.
func (r *Report) Require(guarantees ...Guarantee) error {
	var open []Guarantee
	for _, g := range guarantees {
		if v, tried := r.Guarantees[g]; !tried || v.State == Open {
			open = append(open, g)
		}
	}
	if len(open) == 0 {
		return nil
	}
	return &OpenError{Open: open, Report: r}
}

// An OpenError reports that required guarantees do not hold.
type OpenError struct {
	Open []Guarantee
	// Report has a verdict for each of them.
	Report *Report
}

func (e *OpenError) Error() string {
	parts := make([]string, len(e.Open))
	for i, g := range e.Open {
		parts[i] = fmt.Sprintf("the required guarantee %q is open (%s)", g, e.Report.Guarantees[g].By)
	}
	return strings.Join(parts, "; ")
}
