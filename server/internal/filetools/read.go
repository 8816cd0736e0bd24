package filetools

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/termjail/termjail/internal/base/text"
	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/internal/workspace"
	"github.com/termjail/termjail/server/internal/schema"
	"github.com/termjail/termjail/server/internal/tool"
)

const (
	// maxImageBytes comes, in Base64, to the 5 MB that models take.
	maxImageBytes = 3_750_000
	// shownBinaryBytes is how much of the start of a binary file is shown.
	shownBinaryBytes = 16
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

func (s *Set) readFileTool() tool.Tool {
	return tool.Tool{
		Name:  "read_file",
		Group: tool.FilesGroup,
		Title: "Read a file",
		Description: "Read up to 20,000 characters of a text file of any size and encoding; " +
			"a last line in brackets says how to go on. " +
			"Returns an image as an image, and describes other binary files. " +
			"The file tools work in the user's workspace, and refuse secret files. Of a .env, this shows the keys.",
		Hints: tool.Hints{ReadOnly: true},
		Bind: func() (schema.Params, tool.Handler) {
			var path string
			want := span{line: 1, column: 1}
			params := schema.Params{
				pathParam(&path),
				schema.Count(&want.line, 0, "offset", "The first line, from 1."),
				schema.Count(&want.maxLines, 0, "limit", "The most lines."),
				schema.Count(&want.column, 1, "column", "The first character of a very long line, from 1."),
			}
			return params, s.Handler(func(f Request) (*mcp.CallToolResult, error) {
				want.line = max(want.line, 1)
				return f.read(path, want)
			}, &path)
		},
	}
}

// A span is the part of a text file to read. Lines and columns count from 1, and a maxLines of zero
// means as many as fit.
type span struct{ line, column, maxLines int }

func (f Request) read(path string, want span) (result *mcp.CallToolResult, err error) {
	err = f.Files.Read(f.Absolute(path), func(content io.Reader, path string, size int64) (err error) {
		content, isMixed, err := unmixed(content, size)
		if err != nil {
			return err
		}
		result, err = f.readContent(content, path, size, want)
		if err == nil && isMixed {
			result.Content = append(result.Content, mcp.NewTextContent("["+mixedRemark+"]"))
		}
		return err
	})
	if refusal, ok := errors.AsType[*workspace.RefusalError](err); ok && refusal.Reason == workspace.Secret {
		if standIn := f.Files.StandIn(refusal.Path); standIn != nil {
			shown, err := f.readText(bytes.NewReader(standIn), int64(len(standIn)), want)
			return mcp.NewToolResultText(shown), err
		}
	}
	if pathErr, ok := errors.AsType[*workspace.PathError](err); ok && errors.Is(err, workspace.ErrFolder) {
		pathErr.Err = fmt.Errorf("%w; list_folder shows what it holds", pathErr.Err)
	}
	return result, err
}

const mixedRemark = "The file is partly UTF-8 and partly UTF-16, which most programs misread. " +
	"write_file with overwrite makes it all UTF-8."

// unmixed returns a file's content, in UTF-8 if it has two encodings and is small enough to edit.
func unmixed(content io.Reader, size int64) (_ io.Reader, isMixed bool, _ error) {
	if size > maxContentBytes {
		return content, false, nil
	}
	data, err := io.ReadAll(io.LimitReader(content, size))
	if plain, isMixed := text.Unmix(data); isMixed {
		return bytes.NewReader(plain), true, err
	}
	return io.MultiReader(bytes.NewReader(data), content), false, err
}

// readContent tells from the start of a file whether to show it as an image or as text, or only to
// describe it.
func (f Request) readContent(content io.Reader, path string, size int64, want span) (*mcp.CallToolResult, error) {
	start := make([]byte, text.SniffLength)
	n, err := io.ReadFull(content, start)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, err
	}
	start = start[:n]
	whole := io.MultiReader(bytes.NewReader(start), content)
	mediaType := http.DetectContentType(start)
	about := fmt.Sprintf("%s (%s, %s)", f.Show(path), mediaType, explain.Size(size))
	isBinary := text.SniffQuickly(start).Binary || mediaType == "application/pdf"
	// A text can begin like an image, such as with GIF89a.
	mayBeImage := isBinary || !utf8.Valid(start)
	isImage := mayBeImage && slices.Contains(imageTypes, mediaType)
	switch {
	case isImage && size <= maxImageBytes:
		data, err := io.ReadAll(io.LimitReader(whole, maxImageBytes))
		return mcp.NewToolResultImage(about, base64.StdEncoding.EncodeToString(data), mediaType), err
	case isImage:
		const tooLarge = "%s is an image over %s, too large to show. A smaller copy of it can be read."
		return mcp.NewToolResultText(fmt.Sprintf(tooLarge, about, explain.Size(maxImageBytes))), nil
	case isBinary:
		const notShown = "%s is a binary file, so it is not shown. It starts with the bytes % x."
		return mcp.NewToolResultText(fmt.Sprintf(notShown, about, start[:min(n, shownBinaryBytes)])), nil
	default:
		shown, err := f.readText(whole, size, want)
		return mcp.NewToolResultText(shown), err
	}
}

func (f Request) readText(r io.Reader, size int64, want span) (string, error) {
	lines, err := text.NewLines(f.Ctx, r)
	if err != nil {
		return "", err
	}
	if !lines.More() {
		return "[The file is empty.]", nil
	}
	if err := skipToSpan(lines, want); err != nil {
		return "", err
	}
	content, next, err := takeLines(lines, want)
	if err != nil {
		return "", err
	}
	var remarks []string
	if next != "" {
		remarks = append(remarks, fmt.Sprintf("The file, of %s, goes on: read on with %s.", explain.Size(size), next))
	}
	if lines.Format.Legacy {
		remarks = append(remarks, "It is not UTF-8, and was read as Windows-1252.")
	}
	if len(remarks) > 0 {
		content = strings.TrimSuffix(content, "\n") + "\n[" + strings.Join(remarks, " ") + "]"
	}
	return content, nil
}

// skipToSpan moves to the first character that is wanted.
func skipToSpan(lines *text.Lines, want span) error {
	if err := lines.SkipTo(int64(want.line)); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if !lines.More() {
		return fmt.Errorf(`"offset" is %d, and the file has %s`, want.line, tool.Count(int(lines.Number-1), "line"))
	}
	// A line can be larger than memory, so it is passed over in pieces.
	for skip := want.column - 1; skip > 0; skip -= tool.ContentChars {
		if _, lineEnded, err := lines.Take(min(skip, tool.ContentChars)); lineEnded || err != nil {
			return errors.Join(err, fmt.Errorf(`line %d is shorter than "column"`, want.line))
		}
	}
	return nil
}

// takeLines returns what fits in a result. If anything is left, next has the arguments with which
// to go on.
func takeLines(lines *text.Lines, want span) (content, next string, err error) {
	var b strings.Builder
	first := lines.Number
	room := tool.ContentChars
	hasLimit := want.maxLines > 0
	for lines.More() {
		number := lines.Number
		if hasLimit && number-first >= int64(want.maxLines) {
			return b.String(), fmt.Sprintf("offset %d", number), nil
		}
		line, isWhole, err := lines.Take(room)
		if err != nil {
			return "", "", err
		}
		if isWhole {
			b.WriteString(line)
			room -= utf8.RuneCountInString(line)
			continue
		}
		// A file that needs no remark may use the room that is kept for one, if it ends there.
		rest, fileEnded := takeRest(lines, tool.RemarkChars)
		switch {
		case fileEnded && !hasLimit && !lines.Format.Legacy:
			return b.String() + line + rest, "", nil
		case number == first:
			return line, fmt.Sprintf("offset %d and column %d", number, want.column+room), nil
		default:
			return b.String(), fmt.Sprintf("offset %d", number), nil
		}
	}
	return b.String(), "", nil
}

// takeRest returns up to room more characters, and whether the file ends with them.
func takeRest(lines *text.Lines, room int) (rest string, fileEnded bool) {
	for room > 0 && lines.More() {
		line, _, err := lines.Take(room)
		if err != nil {
			return "", false
		}
		rest += line
		room -= utf8.RuneCountInString(line)
	}
	return rest, !lines.More()
}
