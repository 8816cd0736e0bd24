package jail

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
)

// A testDepth says which trials the self-test runs.
type testDepth int

const (
	mainTrials testDepth = iota
	// mainAndBypassTrials adds the known ways round the canaries, which take longer.
	mainAndBypassTrials
)

// selfTest returns a report on the given guarantees. A backend's claim for a guarantee stands
// only if its trials, in a scratch jail, find no fault. No trial is run twice.
func (j *Jail) selfTest(ctx context.Context, guarantees []Guarantee, depth testDepth) (*Report, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, g := range guarantees {
		if trials[g] == nil {
			return nil, fmt.Errorf("there is no guarantee %q", g)
		}
	}
	claims := j.claims()
	if due := j.dueTrials(guarantees, claims, depth); len(due) > 0 {
		if err := j.runTrials(ctx, due); err != nil {
			return nil, fmt.Errorf("trying the jail on canaries: %w", err)
		}
	}
	if depth == mainAndBypassTrials {
		j.bypassesTried = true
	}
	report := &Report{
		Platform:   runtime.GOOS + "/" + runtime.GOARCH,
		Workspace:  slices.Clone(j.policy.Workspace),
		Guarantees: map[Guarantee]Verdict{},
		Missing:    j.backend.missing(),
		Broken:     j.Broken(),
		Cleanup:    j.Mode().Cleanup,
	}
	for _, g := range guarantees {
		report.Guarantees[g] = verdict(claims[g], j.faults[g])
	}
	return report, nil
}

// dueTrials returns the trials that have not run yet, and could change a verdict.
func (j *Jail) dueTrials(guarantees []Guarantee, claims map[Guarantee]Verdict, depth testDepth) map[Guarantee][]trial {
	due := map[Guarantee][]trial{}
	for _, g := range guarantees {
		fault, tried := j.faults[g]
		if claims[g].State == Open || fault != nil {
			continue
		}
		if !tried {
			due[g] = []trial{trials[g]}
		}
		bypass := bypassTrial(g, j.Mode().Mechanism, &j.policy)
		if depth == mainAndBypassTrials && !j.bypassesTried && bypass != nil {
			due[g] = append(due[g], bypass)
		}
	}
	return due
}

// runTrials records, for each guarantee, the first fault that its trials find. It records nothing
// if it returns an error.
func (j *Jail) runTrials(ctx context.Context, due map[Guarantee][]trial) error {
	scratch, err := newScratchJail(ctx, &j.policy, j.backend.openScratch)
	if err != nil {
		return err
	}
	faults := map[Guarantee]error{}
	for _, g := range Guarantees() {
		for _, t := range due[g] {
			if faults[g] == nil {
				faults[g] = scratch.run(ctx, t)
			}
		}
	}
	if err := errors.Join(ctx.Err(), scratch.close()); err != nil {
		return err
	}
	maps.Copy(j.faults, faults)
	return nil
}

// A gapError is the fault of a guarantee whose main canary holds, and which has a way round
// that works. It makes the verdict [Partial] rather than [Open].
type gapError string

func (e gapError) Error() string { return string(e) }

// verdict weakens a claim by the fault that its trials found, if any.
func verdict(claim Verdict, fault error) Verdict {
	if fault == nil {
		return claim
	}
	if gap, isGap := errors.AsType[gapError](fault); isGap {
		return claim.withGaps(string(gap))
	}
	return Verdict{
		State: Open,
		By:    fmt.Sprintf("%v, despite %s", fault, claim.By),
		Fix:   "Please report this, with the output of `termjail doctor --work`.",
	}
}
