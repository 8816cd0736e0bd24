package page

// What waits for the user's answer. The page shows it and can raise the dialog, and never answers.

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/held"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/permit/question"
	"github.com/termjail/termjail/internal/undo"
)

const (
	maxQuestionBytes = 4000
	maxHeldFiles     = 20
)

// A waiting is a question that has no answer yet.
type waiting struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	// Reason is the model's.
	Reason string `json:"reason"`
	// Files are the first of the Total files of a held change.
	Files []file `json:"files"`
	Total int    `json:"total"`
}

func (s *Set) waiting(context.Context, query) (any, error) {
	changes := held.Waiting(s.Session.Config().StateDir)
	var all []waiting
	for _, q := range s.Questions.Waiting() {
		w := waiting{ID: q.ID, Reason: s.shown(q.Reason, maxPhraseBytes), Files: []file{}}
		i := slices.IndexFunc(changes, func(c held.Summary) bool { return c.ID == q.ID })
		if q.Kind == question.Held && i >= 0 {
			q.Text, _, _ = strings.Cut(q.Text, "\n") // the other lines name the files
			w.Files, w.Total = s.heldFiles(changes[i].Paths), len(changes[i].Paths)
		}
		w.Text = s.shown(q.Text, maxQuestionBytes)
		all = append(all, w)
	}
	return fitting(all), nil
}

func (s *Set) heldFiles(all []string) (files []file) {
	first := s.Session.Projects()[0]
	for _, path := range all[:min(len(all), maxHeldFiles)] {
		name := path
		if rel, err := filepath.Rel(first, path); err == nil && paths.Within(path, first) {
			name = rel
		}
		changed := undo.ChangedFile{Key: undo.PathKey(path), Name: filepath.ToSlash(name), Kind: "held"}
		files = append(files, s.file(changed))
	}
	return files
}

// heldDiff compares one file with what a held change would make of it.
func (s *Set) heldDiff(ctx context.Context, q query) (any, error) {
	errGone := errors.New("that change no longer waits; refresh the page")
	state, err := held.Open(s.Session.Config().StateDir)
	if err != nil {
		return nil, errGone
	}
	defer state.Close()
	change, err := held.Load(state, q.question)
	if err != nil {
		return nil, errGone
	}
	change, _ = held.Refresh(state, change)
	i := slices.IndexFunc(change.Files, func(f held.File) bool { return undo.PathKey(f.Path) == q.file })
	if i < 0 {
		return nil, errGone
	}
	f := change.Files[i]
	// Any other change may hold what the model cannot read: it was made under other rules, or by the user.
	isOwn := s.OwnHeld.Has(change.ID) && !change.InDoubt
	if !isOwn || !s.canReadBase(ctx, f) {
		return comparison{Form: "withheld"}, nil
	}
	return s.compare(undo.Versions{Before: heldVersion(f.Base), After: heldVersion(f.Wanted)}, false, q.skip), nil
}

// canReadBase reports whether read_file would show the version that a held change is to replace. So the file
// must still be that version.
func (s *Set) canReadBase(ctx context.Context, f held.File) bool {
	w, err := s.Session.Workspace(ctx)
	if err != nil || !s.isReadable(ctx, f.Path) {
		return false
	}
	if f.Base == nil {
		return true
	}
	isBase := false
	err = w.Files.Read(f.Path, func(content io.Reader, _ string, _ int64) error {
		now, err := io.ReadAll(io.LimitReader(content, held.MaxSize))
		isBase = string(now) == s.Session.Blank.String(string(f.Base.Data))
		return err
	})
	return err == nil && isBase
}

func heldVersion(v *held.Version) *undo.Version {
	if v == nil {
		return nil
	}
	return &undo.Version{Mode: v.Mode, Size: int64(len(v.Data)), Content: v.Data, HasContent: true}
}
