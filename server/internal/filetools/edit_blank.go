package filetools

import (
	"errors"

	"github.com/termjail/termjail/internal/base/blank"
	"github.com/termjail/termjail/internal/base/text"
)

var errTouchesValue = errors.New("the edit reaches into a value from a secret file, which is blanked in results. " +
	"Change only the text around it")

// An editFunc edits the content of a file.
type editFunc func(data []byte) (text.Edited, error)

// editBlanked edits a file that may hold values of secret files. The edit is first made to the file as
// the model has read it, with markers, and any error and the texts for the diff come from there. It is
// refused if it has another effect on the real file, since a value that it cut up would be shown.
func editBlanked(values *blank.Set, data []byte, edit editFunc) (text.Edited, error) {
	if values.IsEmpty() {
		return edit(data)
	}
	whole := text.Decode(data)
	blanked := values.String(whole)
	if blanked == whole {
		return edit(data)
	}
	shown, err := edit([]byte(blanked))
	if err != nil {
		return text.Edited{}, err
	}
	edited, err := edit(data)
	if err != nil || values.String(edited.After) != shown.After {
		return text.Edited{}, errTouchesValue
	}
	shown.Data = edited.Data
	return shown, nil
}
