package undo

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/robustio"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/undo/objects"
)

// A Step is one entry of the history: the change between two snapshots while calls were running.
type Step struct {
	ID   int       `json:"id"`
	Time time.Time `json:"time"`
	// By has the labels of the calls that were running.
	By []string `json:"by"`
	authorship
	// Until is set if the server was killed, and is when its commands had ended at the latest.
	Until time.Time `json:"until,omitzero"`
	// JobFinished says that the job which made the step has since succeeded.
	JobFinished bool `json:"job_finished,omitempty"`

	// Before and After are the roots of the two snapshots.
	Before hash `json:"before"`
	After  hash `json:"after"`
	// Trusted is the last root, up to Before, at which no command was running without the write gate. Only there
	// are protected files sure to be the user's.
	Trusted hash `json:"trusted"`

	// Outside has the paths outside the workspace that a file tool changed.
	Outside []string `json:"outside,omitempty"`
	// Mapped has the files that a program was writing through a memory mapping, which raises no
	// event. Their versions in Before may be out of date.
	Mapped []string `json:"mapped,omitempty"`
	// SharedGit has the git folders in which somebody else has built on the step's work before it ended.
	SharedGit []string `json:"shared_git,omitempty"`
	// Others has the first folders of the other projects in which the same call may have a step.
	Others []string `json:"others,omitempty"`
	// Undone is set if the step is an undo.
	Undone Undone `json:"undone,omitzero"`

	// idPrefix is what stands before ID when the step is named.
	idPrefix string
}

// An authorship says who has made a step.
type authorship struct {
	// Session is the random id of the journal.
	Session string `json:"session,omitempty"`
	// Call is when the step's main call began, in nanoseconds. The steps of a call share it.
	Call int64 `json:"call,omitempty"`
	// ByUser says that the user typed one of termjail's commands.
	ByUser bool `json:"by_user,omitempty"`
	// Gated says that the step was made from what passed the write gate, and so has only the call's work.
	Gated bool `json:"gated,omitempty"`
	// Shared says that some of the changes are likely to be the user's, as when a job was running without
	// the gate, or a call began without a snapshot.
	Shared bool `json:"shared,omitempty"`
	// NeedsID says that the main call itself was a job or began without a snapshot. Unless the
	// step is Gated, any of the changes may be the user's, so it is not undone unless it is named.
	NeedsID bool `json:"needs_id,omitempty"`
	// OverCap says that the step is an undo which had to store more than the store's cap allows.
	OverCap bool `json:"over_cap,omitempty"`
}

// mayBeUsers reports whether all of a step may be the user's work.
func (a authorship) mayBeUsers() bool { return a.NeedsID && !a.Gated }

// name returns the step's id as it is shown and typed.
func (s Step) name() string { return s.idPrefix + strconv.Itoa(s.ID) }

// heading returns a line that says when and by what a step was made.
func (s Step) heading() string {
	by := make([]string, len(s.By))
	for i, label := range s.By {
		by[i] = strconv.Quote(label)
	}
	when := s.Time.Local().Format(time.DateTime)
	line := fmt.Sprintf("step %s, %s: %s", s.name(), when, strings.Join(by, " or "))
	if s.Shared {
		line += " (some changes may be the user's)"
	}
	if !s.Until.IsZero() {
		line += " (its server was killed, and these changes were found afterwards)"
	}
	return line
}

func (s *store) idPrefix() string {
	if !s.namesProject.Load() {
		return ""
	}
	return s.projectName() + nameSeparator
}

func (s *store) stepFile(id int) string { return s.path(stepsFolder, strconv.Itoa(id)) }

// stepIDs returns the ids of the stored steps, in ascending order.
func (s *store) stepIDs() (ids []int) {
	entries, _ := os.ReadDir(s.path(stepsFolder))
	for _, e := range entries {
		if id, err := strconv.Atoi(e.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// steps returns the stored steps that can be read, the oldest first.
func (s *store) steps() (all []Step) {
	for _, id := range s.stepIDs() {
		if step, err := s.step(id); err == nil {
			all = append(all, step)
		}
	}
	return all
}

// addStep gives a step the next id, and writes it.
func (s *store) addStep(step *Step) error {
	step.ID = s.Next
	if err := s.writeStep(*step); err != nil {
		return err
	}
	s.Next++
	return nil
}

// writeStep writes a step's file, after flushing the objects that the step refers to.
func (s *store) writeStep(step Step) error {
	if err := s.objects.Release(); err != nil {
		return err
	}
	encoded, _ := json.Marshal(step) // it holds only text, numbers and times
	return files.WriteAtomic(s.stepFile(step.ID), encoded, files.WriteOptions{})
}

// step reads the step with this id.
func (s *store) step(id int) (step Step, _ error) {
	encoded, err := robustio.ReadFile(s.stepFile(id))
	if err != nil {
		return step, err
	}
	if json.Unmarshal(encoded, &step) != nil {
		return step, objects.ErrDamaged
	}
	step.idPrefix = s.idPrefix()
	// A step of the first format does not name its call.
	if step.Call == 0 {
		step.Call = step.Time.UnixNano()
		step.NeedsID = step.Shared
	}
	return step, nil
}

// stepByText reads the step whose id the user or the assistant has typed.
func (s *store) stepByText(id string) (Step, error) {
	digits := strings.TrimPrefix(strings.TrimSpace(id), s.projectName()+nameSeparator)
	if strings.Contains(digits, nameSeparator) {
		return Step{}, fmt.Errorf("%.80q names a step of another project than this one, %s; "+
			"give each step by itself, in the folder of its project", id, s.projectName())
	}
	number, numberErr := strconv.Atoi(digits)
	step, err := s.step(number)
	if numberErr != nil || errors.Is(err, fs.ErrNotExist) {
		const hint = "old ones go as the store fills up, and the history lists the rest"
		return step, fmt.Errorf("there is no step %.40q; %s", id, hint)
	}
	return step, err
}

// CanRestore reports whether undoing a step of the history in a state folder could bring back a content.
// End-to-end tests use it to check that an undo destroys nothing.
func CanRestore(stateDir string, content []byte) (isHeld bool) {
	s := openStore(filepath.Join(stateDir, storeName), 0)
	defer func() { _ = s.objects.Release() }() // nothing was written
	wanted := hash(sha256.Sum256(content))
	if s.objects.Refresh() != nil {
		return false
	}
	if stored, err := s.objects.Read(wanted); err != nil || !bytes.Equal(stored, content) {
		return false
	}
	trees := s.newTreeReader()
	for _, step := range s.steps() {
		trees.compare(step.Before, step.After, func(c change) bool {
			if c.before.isFile() && c.before.hash == wanted {
				isHeld = true
			}
			return !isHeld
		})
	}
	return isHeld
}
