package undo

// This file decides which call the assistant means when it gives no id.

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/base/files"
)

// partsOfLastCall returns those of the parts in which the assistant's last call has a step, each bound to
// that call.
func (g Group) partsOfLastCall(ctx context.Context, parts []part) (chosen []part, _ error) {
	steps, err := g.stepsOf(ctx, parts)
	if err != nil {
		return nil, err
	}
	hasPaths := len(parts[0].options.Paths) > 0
	var former []projectStep
	if !hasPaths {
		former = g.formerSteps()
	}
	var calls []authorship
	for _, step := range steps {
		calls = append(calls, step.authorship)
	}
	for _, step := range former {
		calls = append(calls, step.authorship)
	}
	if len(calls) == 0 {
		j := parts[0].journal
		return nil, cmp.Or(j.store.checkImported(), j.noStepsError(parts[0].options))
	}
	if calls = g.assistantsCalls(calls); len(calls) == 0 {
		return nil, errors.New("nothing was undone, because the recorded steps are another server's or the user's. " +
			"Look at the steps, and give an id")
	}
	last := slices.MaxFunc(calls, func(a, b authorship) int { return cmp.Compare(a.Call, b.Call) })
	for _, step := range former {
		if last.isOfSameCall(Step{authorship: step.authorship}) {
			return nil, lastIsWithdrawnError(step.Name, step.Folder)
		}
	}
	var lastSteps []Step
	for _, step := range steps {
		j := step.part.journal
		if !last.isOfSameCall(step.Step) {
			continue
		}
		if slices.Contains(g.Withdrawn, j) {
			return nil, lastIsWithdrawnError(step.name(), j.Folder())
		}
		lastSteps = append(lastSteps, step.Step)
		if indexOfPart(chosen, j) < 0 {
			step.part.options.call = &last
			chosen = append(chosen, step.part)
		}
	}
	if hasPaths {
		return chosen, nil
	}
	return chosen, g.checkNoJobEndedSince(lastSteps)
}

func (a authorship) isOfSameCall(other Step) bool {
	return a.Call == other.Call && a.Session == other.Session
}

// assistantsCalls returns the calls of this server. If there are none, as after a restart of the host, it
// returns those that an assistant made through servers that have ended.
func (g Group) assistantsCalls(calls []authorship) []authorship {
	isOthers := func(call authorship) bool { return call.Session != g.Active[0].session }
	if own := slices.DeleteFunc(slices.Clone(calls), isOthers); len(own) > 0 {
		return own
	}
	isLive := map[string]bool{}
	for _, j := range g.all() {
		for _, r := range liveRecords(j.store.dir) {
			isLive[filepath.Base(r.file)] = isLive[filepath.Base(r.file)] || !r.isDead
		}
	}
	return slices.DeleteFunc(calls, func(call authorship) bool { return call.ByUser || isLive[call.Session] })
}

func lastIsWithdrawnError(step, project string) error {
	return fmt.Errorf("nothing was undone, because the latest is step %s, and %w. To undo another step, give its id",
		step, withdrawnError(project))
}

// An endedJob is the last step of a job, and when the assistant was shown it together with the job's end.
type endedJob struct {
	step  Step
	shown time.Time
}

// noteShown is called when a call's spans have been reported. The caller holds the journal's lock.
func (c *Call) noteShown() {
	var state callState
	c.update(func() { state = c.callState })
	if !state.isJob || !state.hasEnded {
		return
	}
	for _, s := range c.spans {
		if s.step.ID != 0 && s.preview.isUndoable && s.step.Call == state.began.UnixNano() {
			c.journal.endedJob.Store(&endedJob{s.step, time.Now()})
		}
	}
}

// checkNoJobEndedSince fails if the assistant has been shown the end of an earlier job since the call of some
// steps began. Either could then be meant by "the last change".
func (g Group) checkNoJobEndedSince(steps []Step) error {
	last := steps[0]
	var ofJob []Step
	for _, j := range g.all() {
		job := j.endedJob.Load()
		if job == nil || job.step.Call >= last.Call || job.shown.UnixNano() <= last.Call {
			continue
		}
		if len(ofJob) == 0 || ofJob[0].isOfSameCall(job.step) {
			ofJob = append(ofJob, job.step)
		}
	}
	if len(ofJob) == 0 {
		return nil
	}
	return fmt.Errorf("nothing was undone, because two things could be meant. "+
		"For the last call, which made %s, give the id %s. "+
		"An earlier job has ended since. For its last changes, give the id %s",
		last.heading(), joinedID(steps), joinedID(ofJob))
}

// joinedID returns the id that names steps of several projects together.
func joinedID(steps []Step) string {
	var ids []string
	for _, step := range steps {
		ids = append(ids, step.name())
	}
	return strings.Join(ids, idSeparator)
}

// A projectStep is what the first workspace's store keeps of the assistant's last step in an added project.
// From it, a later server that is not granted the project knows where the last change was.
type projectStep struct {
	Folder string `json:"folder"`
	// Name is the step's id, with the name of its project.
	Name string `json:"name"`
	authorship
}

// tellFirstStore records a step of an added project as its [projectStep], unless a later call has one.
func (j *Journal) tellFirstStore(step Step) error {
	if j.firstStore == nil || step.ByUser {
		return nil
	}
	path := j.firstStore.path(projectsFolder, PathKey(j.Folder()))
	if known, err := readProjectStep(path); err == nil && known.Call > step.Call {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	encoded, _ := json.Marshal(projectStep{j.Folder(), step.name(), step.authorship}) // only text and numbers
	return files.WriteAtomic(path, encoded, files.WriteOptions{})
}

func readProjectStep(path string) (step projectStep, _ error) {
	encoded, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(encoded, &step)
	}
	return step, err
}

// formerSteps returns the last steps in the projects that only earlier or other servers were granted.
func (g Group) formerSteps() (steps []projectStep) {
	dir := g.Active[0].store.path(projectsFolder)
	entries, _ := os.ReadDir(dir) // most workspaces have never had another project
	for _, e := range entries {
		step, err := readProjectStep(filepath.Join(dir, e.Name()))
		isOpen := slices.ContainsFunc(g.all(), func(j *Journal) bool { return j.Folder() == step.Folder })
		if err == nil && !isOpen {
			steps = append(steps, step)
		}
	}
	return steps
}
