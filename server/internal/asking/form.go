package asking

// This file builds the host's form, and reads its answer.

import (
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/termjail/termjail/internal/permit/question"
	"github.com/termjail/termjail/server/internal/schema"
)

const (
	// choiceField is the form's one field.
	choiceField = "allow"
	// maxFormBytes bounds a question that the host is asked to show, since a host may cut a long one short.
	maxFormBytes = 4500
)

// formFor returns a question as a form with one required choice.
//
// Some hosts accept a form without showing it: Codex does so for one with no fields, and
// others fill in each field's default or first option. So the field has no default, and
// the refusing option comes first. A plain string enum is the kind of choice that every
// version of MCP with elicitation allows.
func formFor(q question.Question) mcp.ElicitationParams {
	choice := schema.Field{Name: choiceField, Type: schema.String, Required: true, Description: "Allow this?"}
	for _, answer := range q.Answers() {
		choice.Enum = append(choice.Enum, answer.String())
	}
	return mcp.ElicitationParams{Message: q.Whole(), RequestedSchema: schema.JSON([]schema.Field{choice})}
}

// readAnswer checks a host's response to the form for a question. It cannot tell whether a person chose.
func readAnswer(q question.Question, response mcp.ElicitationResponse) (question.Answer, error) {
	if response.Action == mcp.ElicitationResponseActionDecline {
		return question.No, nil
	}
	if response.Action != mcp.ElicitationResponseActionAccept {
		return question.Unanswered, nil
	}
	content, _ := response.Content.(map[string]any)
	choice, _ := content[choiceField].(string)
	for _, answer := range q.Answers() {
		if choice == answer.String() {
			return answer, nil
		}
	}
	return question.Unanswered, question.ErrInvalidAnswer
}
