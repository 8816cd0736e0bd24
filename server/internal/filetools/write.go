package filetools

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/text"
	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/internal/workspace"
	"github.com/termjail/termjail/internal/workspace/document"
	"github.com/termjail/termjail/server/internal/schema"
	"github.com/termjail/termjail/server/internal/tool"
)

// maxContentBytes bounds what is written in one call, and a file that is edited.
const maxContentBytes = 10 << 20

const byteOrderMark = "\ufeff"

var errContentTooLarge = errors.New(
	"nothing was written, because the content is over the limit of 10 MB; write it in parts, with append")

var errIsDocument = errors.New("is a document that its program could no longer open if text were written to it, " +
	"so it was left as it is; write the text to a file of another name, or change the document with a command")

// ErrExists is the error of [Request.Write] for a file that it was not asked to replace.
var ErrExists = errors.New(
	`exists already, and was left as it is; give "overwrite" to replace it or "append" to add to it, or use edit_file`)

func (s *Set) writeFileTool() tool.Tool {
	return tool.Tool{
		Name:  "write_file",
		Group: tool.FilesGroup,
		Title: "Write a file",
		Description: "Create a text file and its folders. " +
			"An existing file is changed only with overwrite or append, and keeps its encoding and line ends.",
		Hints: tool.Hints{Destructive: true},
		Bind: func() (schema.Params, tool.Handler) {
			var args WriteArgs
			params := schema.Params{
				pathParam(&args.Path),
				schema.Text(&args.Content, "content", "At most 10 MB.").Require(),
				schema.Flag(&args.Overwrite, "overwrite", ""),
				schema.Flag(&args.Append, "append", ""),
			}
			return params, s.TextHandler(func(f Request) (string, error) { return f.Write(args) }, &args.Path)
		},
	}
}

// WriteArgs are the arguments of write_file. Path must not be empty.
type WriteArgs struct {
	Path, Content     string
	Overwrite, Append bool
}

// Write does the work of write_file, and returns the result's text.
func (f Request) Write(args WriteArgs) (message string, err error) {
	switch {
	case args.Overwrite && args.Append:
		return "", errors.New(`give "overwrite" or "append", not both`)
	case len(args.Content) > maxContentBytes:
		return "", errContentTooLarge
	case endsInSeparator(args.Path):
		return "", errors.New("the path ends in a slash; name a file, or use create_folder")
	}
	path, err := f.WillChange(args.Path)
	if err != nil {
		return "", err
	}
	err = f.Files.Write(f.Ctx, path, args.Append, func(old workspace.OldFile) ([]byte, error) {
		name := f.Show(old.Path)
		if !old.Exists {
			message = fmt.Sprintf("Created %s (%s).", name, explain.Size(int64(len(args.Content))))
			return []byte(args.Content), nil
		}
		if !args.Overwrite && !args.Append {
			return nil, fmt.Errorf("%s %w", name, ErrExists)
		}
		data, remark, err := encodeLike(old, args)
		remark += linkRemark(old)
		size := explain.Size(int64(len(data)))
		if args.Append {
			message = fmt.Sprintf("Appended %s to %s.%s", size, name, remark)
		} else {
			message = fmt.Sprintf("Overwrote %s (%s).%s", name, size, remark)
		}
		return data, err
	})
	return message, err
}

// linkRemark tells that a change has not reached the other names of a file, or returns "".
func linkRemark(old workspace.OldFile) string {
	if old.OtherNames == 0 {
		return ""
	}
	return " It was a hard link, and is now a file of its own: the old content stays under " +
		tool.Count(old.OtherNames, "other name") + "."
}

// endsInSeparator reports whether a path, which must not be empty, ends in a separator.
func endsInSeparator(path string) bool { return os.IsPathSeparator(path[len(path)-1]) }

// encodeLike returns the new content in the encoding and with the line ends of the old file, and a
// remark for the result if that made a difference.
func encodeLike(old workspace.OldFile, args WriteArgs) (data []byte, remark string, err error) {
	content := args.Content
	start, err := io.ReadAll(io.LimitReader(old.Content, maxContentBytes))
	if err != nil {
		return nil, "", err
	}
	if wouldSpoilDocument(old.Path, start, args) {
		return nil, "", &workspace.PathError{Path: old.Path, Err: errIsDocument}
	}
	if plain, isMixed := text.Unmix(start); isMixed {
		start = plain // new text is in UTF-8, as the start of the file is
	}
	format := text.Sniff(start)
	if format.Binary {
		return []byte(content), "", nil
	}
	if format.Mark > 0 {
		content = strings.TrimPrefix(content, byteOrderMark)
	}
	data, err = format.EncodeForAppend(start, content)
	if !args.Append {
		if err != nil {
			data, err = text.Format{}.EncodeForAppend(start, content)
			return data, " It is now UTF-8, as its old encoding lacks some of the characters.", err
		}
		data = slices.Concat(start[:format.Mark], data)
	}
	if !bytes.Equal(data, []byte(content)) {
		remark = " Its encoding and line ends were kept."
	}
	return data, remark, err
}

// wouldSpoilDocument keeps a model from writing back the text that read_file has made of a document.
func wouldSpoilDocument(path string, start []byte, args WriteArgs) bool {
	kind := document.KindByName(path)
	isDocument := kind != "" && kind != document.Notebook && document.KindOf(path, start) == kind
	// A PDF can be written as text, and be added to.
	isPDFSource := kind == document.PDF && strings.Contains(args.Content, "%%EOF")
	return isDocument && args.Content != "" && !isPDFSource
}
