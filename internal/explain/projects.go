package explain

import (
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/base/text"
)

// Projects says which folders the assistant can work in, once the user has granted another project.
func Projects(workspace []string) string {
	const maxBytes = 1000
	return "The workspace is now " + text.Clip(quote.DisplayCommand(workspace), maxBytes) + ". " +
		"Relative paths still start from the current folder. An added project has an undo history of its own, " +
		"so give a step's id whole, with the name before its number."
}
