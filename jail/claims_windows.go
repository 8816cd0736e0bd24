package jail

// The functions in this file say what a jail on Windows enforces, and what it lacks.

import (
	"maps"
	"slices"
)

func (b *windowsBackend) claims() map[Guarantee]Verdict {
	claims := b.confinement.claims(b.mode())
	guardGaps := b.currentGuard().Gaps()
	if claims[Secrets].State != Open {
		claims[Secrets] = claims[Secrets].withGaps(guardGaps...)
	}
	if b.policy.Network == NetworkOn {
		claims[Net] = networkLeftOn
	}
	claims[Protected] = Verdict{State: Watched, By: "changes are put back"}.withGaps(guardGaps...)
	claims[TreeKill] = Verdict{State: Enforced, By: "job object"}
	claims[Memory] = claimJobCap(b.policy.MaxMemory, b.keptLimits.Memory, "--max-memory")
	claims[Processes] = claimJobCap(int64(b.policy.MaxProcesses), int64(b.keptLimits.Processes), "--max-processes")
	const leavesJob = "a process that names another low-integrity program as its parent leaves the job; " +
		"it stays at low integrity, and can read secret files once the labels have come off"
	for _, g := range []Guarantee{TreeKill, Memory, Processes} {
		if b.selected.Mechanism == Labels && claims[g].State != Open {
			claims[g] = claims[g].withGaps(leavesJob)
		}
	}
	return claims
}

// claimJobCap is for the cap on memory or on processes. flag is the one that sets it.
func claimJobCap(wanted, kept int64, flag string) Verdict {
	switch {
	case wanted == 0:
		return uncapped(flag)
	case kept == 0:
		return Verdict{State: Open, By: "this system's job objects do not keep the cap"}
	}
	return Verdict{State: Enforced, By: "job object, for each command"}
}

func (b *windowsBackend) missing() map[Mechanism]string {
	whyMissing := map[Mechanism]string{}
	maps.Copy(whyMissing, b.selected.PassedOver)
	switch startFailure := b.whyNoUILimits.Load(); {
	case slices.Contains(b.policy.Without, UILimits):
		whyMissing[UILimits] = leftOut
	case !b.keptLimits.UI:
		whyMissing[UILimits] = "this system's job objects do not keep them"
	case startFailure != nil:
		whyMissing[UILimits] = *startFailure
	}
	return whyMissing
}
