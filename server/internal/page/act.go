package page

import (
	"context"
	"errors"
	"fmt"

	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/internal/session"
	"github.com/termjail/termjail/internal/undo"
	"github.com/termjail/termjail/server/internal/schema"
	"github.com/termjail/termjail/server/internal/tool"
)

// An outcome is what came of an undo.
type outcome struct {
	// Step is the number of the undo's own step, or 0 if nothing has changed. ID is what the model knows it by.
	Step int    `json:"step"`
	ID   string `json:"id"`
	// Lines are those of the undo's report, apart from the one that names Step.
	Lines    []string  `json:"lines"`
	Conflict *conflict `json:"conflict,omitempty"`
}

// A conflict says why nothing was undone, and what force would do.
type conflict struct {
	Cause  string `json:"cause"`
	Effect string `json:"effect"`
}

// actTool undoes, or raises the user's dialog. It is one tool for both, to keep tools/list small.
func (s *Set) actTool() tool.Tool {
	return tool.Tool{
		Name:    "page_act",
		Hints:   tool.Hints{Destructive: true},
		ForPage: true,
		Bind: func() (schema.Params, tool.Handler) {
			var action string
			// ByUser stays false, so an undo is held to the rules for the assistant.
			sel := selection{steps: undo.Options{Command: explain.Command("undo")}}
			params := append(sel.params(),
				schema.Text(&action, "action", "").Require(),
				schema.Flag(&sel.steps.Force, "force", ""),
			)
			return params, handler(func(ctx context.Context) (any, error) {
				switch action {
				case "undo":
					return s.undo(ctx, sel)
				case "ask":
					return struct{}{}, s.Questions.Raise(sel.question)
				}
				return nil, fmt.Errorf("there is no action %.40q", action)
			})
		},
	}
}

func (s *Set) undo(ctx context.Context, sel selection) (outcome, error) {
	if !s.CanUndo {
		return outcome{}, session.BlockedError("nothing was undone, because this server does not offer undo.")
	}
	options := sel.steps
	if options.ID+options.Since == "" {
		return outcome{}, errors.New(`give "id" or "since"`)
	}
	j, err := s.journal(ctx, sel.project)
	if err != nil {
		return outcome{}, err
	}
	if sel.file != "" {
		path, err := j.PathOf(ctx, options, sel.file)
		if err != nil {
			return outcome{}, err
		}
		options.Paths = []string{path}
	}
	lines, err := j.Undo(ctx, options)
	if c, isConflict := errors.AsType[*undo.ConflictError](err); isConflict {
		return outcome{Conflict: &conflict{Cause: s.shown(c.Cause(), maxLineBytes), Effect: c.Effect}}, nil
	}
	if errors.As(err, new(undo.RefusalError)) {
		return outcome{}, session.BlockedError(err.Error() + ".")
	}
	var o outcome
	for _, reported := range lines {
		if number, isNamed := undo.OwnStep(reported); isNamed {
			o.Step, o.ID = number, s.shown(j.StepName(number), maxPhraseBytes)
		} else {
			o.Lines = append(o.Lines, s.shown(reported, maxLineBytes))
		}
	}
	o.Lines = fitting(o.Lines)
	return o, err
}
