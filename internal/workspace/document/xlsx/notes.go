package xlsx

import (
	"io"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/workspace/document/office"
)

// writeNotes writes what stands below a sheet's table: the given lines, its comments and its drawings.
func (b *workbook) writeNotes(w io.Writer, lines []string, relations office.Relations) error {
	comments, err := b.comments(relations.First("comments"))
	if err != nil {
		return err
	}
	drawings, err := b.drawings(relations.First("drawing"))
	if err != nil {
		return err
	}
	var blocks []string
	lines = append(lines, comments...)
	if len(lines) > 0 {
		blocks = append(blocks, strings.Join(lines, "\n"))
	}
	for _, block := range append(blocks, drawings...) {
		if _, err := io.WriteString(w, "\n"+block+"\n"); err != nil {
			return err
		}
	}
	return nil
}

// mergedLines lists the ranges of merged cells. A file has them after its rows, so the table cannot show them.
func mergedLines(ranges []string) []string {
	const rangesPerLine = 50
	var lines []string
	for some := range slices.Chunk(ranges, rangesPerLine) {
		lines = append(lines, "Merged cells: "+strings.Join(some, ", "))
	}
	return lines
}

func (b *workbook) comments(entry string) ([]string, error) {
	root, err := b.archive.ParseOptional(entry)
	var lines []string
	for comment := range root.All("comment") {
		lines = append(lines, office.OneLine("Comment on "+comment.Attr("ref")+": "+richText(comment.Child("text"))))
	}
	return lines, err
}

// drawings returns the text boxes, charts and pictures that lie on a sheet.
func (b *workbook) drawings(entry string) ([]string, error) {
	root, err := b.archive.ParseOptional(entry)
	if root == nil {
		return nil, err
	}
	relations, err := b.archive.Relations(entry)
	if err != nil {
		return nil, err
	}
	return office.Drawings{Archive: b.archive, Relations: relations}.Blocks(root)
}
