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

	"github.com/termjail/termjail/internal/base/files"
)

// partsOfLastCall returns those of the parts in which the assistant's last call has a step, each bound to
// that call.
func (g Group) partsOfLastCall(ctx context.Context, parts []part) (chosen []part, _ error) {
	steps, err := g.stepsOf(ctx, parts)
	if err != nil {
		return nil, err
	}
	var former []projectStep
	if len(parts[0].options.Paths) == 0 {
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
	for _, step := range steps {
		j := step.part.journal
		if !last.isOfSameCall(step.Step) {
			continue
		}
		if slices.Contains(g.Withdrawn, j) {
			return nil, lastIsWithdrawnError(step.name(), j.Folder())
		}
		if indexOfPart(chosen, j) < 0 {
			step.part.options.call = &last
			chosen = append(chosen, step.part)
		}
	}
	return chosen, nil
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
