// Package page is the page that hosts with MCP Apps show for list_changes, and the tools that it calls.
//
// page.html is the whole page. It fetches all that it shows with page_read, a part at a time, and acts with
// page_act.
//
// A call of these tools proves no click, since some hosts let the model make it too. So they show nothing
// that list_changes and read_file withhold, undo only what the undo tool would, and approve nothing.
//
// Each answer is JSON in the first text of the result, because hosts have dropped structured content on
// its way to a page.
package page

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/termjail/termjail/internal/base/text"
	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/internal/permit/question"
	"github.com/termjail/termjail/internal/session"
	"github.com/termjail/termjail/internal/undo"
	"github.com/termjail/termjail/server/internal/schema"
	"github.com/termjail/termjail/server/internal/tool"
)

const (
	// maxListBytes bounds the JSON of the list in one answer. Sending JSON as text can double it, and
	// Claude Desktop refuses a result over 1 MB.
	maxListBytes = 250_000
	// maxPhraseBytes bounds a name or a label, and maxLineBytes a line of a file or of a report.
	maxPhraseBytes = 300
	maxLineBytes   = 2000
)

// A Set makes the page's tools for one server.
type Set struct {
	Session   *session.Session
	Questions *question.Queue
	// OwnHeld has the ids of the held changes that calls of this server have made.
	OwnHeld *explain.Told
	// CanUndo and CanReadFiles say that the model has the tools undo and read_file. Without the second, the
	// page shows no more of a file than list_changes does.
	CanUndo, CanReadFiles bool
}

// Tools returns the tools that only the page is meant to call.
func (s *Set) Tools() []tool.Tool { return []tool.Tool{s.readTool(), s.actTool()} }

// A selection says which changes a call is about.
type selection struct {
	// project is the key of a project's folder, and file that of a changed file.
	project, file string
	steps         undo.Options
	// question is the id of a question that waits, or of its held change.
	question string
}

func (sel *selection) params() schema.Params {
	return schema.Params{
		schema.Text(&sel.project, "project", ""),
		schema.ID(&sel.steps.ID, "id", ""),
		schema.ID(&sel.steps.Since, "since", ""),
		schema.Text(&sel.steps.Seen, "seen", ""),
		schema.Text(&sel.file, "key", ""),
		schema.Text(&sel.question, "question", ""),
	}
}

// journal returns the history of the project with this key.
func (s *Set) journal(ctx context.Context, project string) (*undo.Journal, error) {
	journals, err := s.Session.Journals(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(journals.Active, func(j *undo.Journal) bool { return undo.PathKey(j.Folder()) == project })
	if i < 0 {
		return nil, errors.New("that project is no longer open; refresh the page")
	}
	return journals.Active[i], nil
}

// An otherPart is what the calls of a selection have changed in another project.
type otherPart struct {
	Folder string `json:"folder"`
	Steps  []int  `json:"steps"`
	// IsLeft says that an undo of the selection does not take these steps back.
	IsLeft bool `json:"isLeft"`
	// path is Folder as it is, and not as it is shown.
	path string
}

// extent returns how far the undo of some steps of a journal reaches.
func (s *Set) extent(ctx context.Context, j *undo.Journal, steps undo.Options) (undo.Options, []otherPart, error) {
	journals, err := s.Session.Journals(ctx)
	if err != nil {
		return steps, nil, err
	}
	e, err := journals.ExtentOf(ctx, j, steps)
	var others []otherPart
	for _, p := range e.Others {
		others = append(others, otherPart{
			Folder: s.shown(p.Folder, maxLineBytes), Steps: p.Numbers, IsLeft: p.IsLeft, path: p.Folder,
		})
	}
	return e.Whole, fitting(others), err
}

// handler returns a handler that sends what work returns as JSON. It refuses a host that shows no pages.
func handler(work func(context.Context) (any, error)) tool.Handler {
	return func(ctx context.Context, _ *tool.Call) (*mcp.CallToolResult, error) {
		if !IsShown(ctx) {
			return nil, errors.New("this tool is for the page of list_changes, which this host does not show")
		}
		answer, err := work(ctx)
		if err != nil {
			return nil, err
		}
		encoded, err := json.Marshal(answer)
		return mcp.NewToolResultText(string(encoded)), err
	}
}

// shown blanks and shortens a text from the workspace or the model. Every such text must pass through it,
// because a value is no longer recognised once it is cut, or escaped as JSON.
func (s *Set) shown(untrusted string, maxBytes int) string {
	return text.Clip(s.Session.Blank.String(untrusted), maxBytes)
}

func (s *Set) shownAll(untrusted []string, maxBytes int) []string {
	all := make([]string, len(untrusted))
	for i, one := range untrusted {
		all[i] = s.shown(one, maxBytes)
	}
	return all
}

// fitting returns the first items that fit in one answer, and at least one if there are any. It never
// returns nil, which JSON has as null.
func fitting[T any](items []T) []T {
	kept := []T{}
	size := 0
	for _, item := range items {
		encoded, _ := json.Marshal(item) // it holds only text, numbers and times
		size += len(encoded)
		if size > maxListBytes && len(kept) > 0 {
			break
		}
		kept = append(kept, item)
	}
	return kept
}
