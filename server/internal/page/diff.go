package page

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/termjail/termjail/internal/base/text"
	"github.com/termjail/termjail/internal/undo"
)

const (
	// maxTextBytes is the size up to which list_changes shows the diff of a file.
	maxTextBytes = 1 << 20
	// maxLines is how many lines of a diff one answer has.
	maxLines = 500
	// diffHeadingLines is how many lines the library puts before the first hunk.
	diffHeadingLines = 3
)

// A comparison is what the page shows of one file.
type comparison struct {
	// Form is "text" or "picture", or says why neither is shown: "secret", "withheld", "large", "missing" or
	// "binary".
	Form string `json:"form"`
	// Before and After are nil where there was no file, and for a secret one.
	Before *side `json:"before"`
	After  *side `json:"after"`
	// Lines is a part of the diff of a text, which has Total lines.
	Lines   []line `json:"lines"`
	Total   int    `json:"total"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
}

// A side describes one version of a file.
type side struct {
	Size int64  `json:"size"`
	Mode string `json:"mode"`
	// HasCRLF and LacksLastBreak describe the line ends of a text, which its diff leaves out.
	HasCRLF        bool `json:"hasCRLF"`
	LacksLastBreak bool `json:"lacksLastBreak"`
}

// A line is one row of a diff.
type line struct {
	// Sign is "+", "-" or " ". It is "@" where unchanged lines are left out.
	Sign string `json:"sign"`
	// Number is the line's number in the old version if it was removed, and otherwise in the new one.
	Number int    `json:"number,omitempty"`
	Text   string `json:"text"`
}

func (s *Set) diff(ctx context.Context, q query) (any, error) {
	v, err := s.versions(ctx, q)
	if err != nil {
		return nil, err
	}
	return s.compare(v, s.showsAsPicture(ctx, v), q.skip), nil
}

func (s *Set) versions(ctx context.Context, q query) (undo.Versions, error) {
	j, err := s.journal(ctx, q.project)
	if err != nil {
		return undo.Versions{}, err
	}
	return j.Versions(ctx, q.steps, q.file, maxPictureBytes)
}

// compare describes two versions. For a text it adds the lines of their diff, from the one at skip.
func (s *Set) compare(v undo.Versions, isPicture bool, skip int) comparison {
	if v.IsSecret {
		return comparison{Form: "secret"}
	}
	c := comparison{Form: formOf(v, isPicture), Before: sideOf(v.Before), After: sideOf(v.After)}
	if c.Form != "text" {
		return c
	}
	lines := diffLines(textOf(v.Before, c.Before), textOf(v.After, c.After))
	c.Total = len(lines)
	for _, l := range lines {
		switch l.Sign {
		case "+":
			c.Added++
		case "-":
			c.Removed++
		}
	}
	lines = lines[min(skip, len(lines)):min(skip+maxLines, len(lines))]
	for i := range lines {
		lines[i].Text = s.shown(lines[i].Text, maxLineBytes)
	}
	c.Lines = fitting(lines)
	return c
}

func formOf(v undo.Versions, isPicture bool) string {
	either := func(is func(*undo.Version) bool) bool { return slices.ContainsFunc(existing(v), is) }
	switch {
	case isPicture:
		return "picture"
	case either(func(one *undo.Version) bool { return one.Size > maxTextBytes }):
		return "large"
	case either(func(one *undo.Version) bool { return !one.HasContent }):
		return "missing"
	case either(func(one *undo.Version) bool { return text.SniffQuickly(one.Content).Binary }):
		return "binary"
	}
	return "text"
}

// existing returns the one or two versions that a file has.
func existing(v undo.Versions) []*undo.Version {
	return slices.DeleteFunc([]*undo.Version{v.Before, v.After}, func(one *undo.Version) bool { return one == nil })
}

func sideOf(v *undo.Version) *side {
	if v == nil {
		return nil
	}
	return &side{Size: v.Size, Mode: v.Mode.String()}
}

// textOf returns a version in UTF-8 and with an LF after each line. It notes the real line ends in about.
func textOf(v *undo.Version, about *side) string {
	if v == nil {
		return ""
	}
	decoded := text.Decode(v.Content)
	if v.Mode.Type() == fs.ModeSymlink {
		return "a link to " + decoded + "\n"
	}
	about.HasCRLF = strings.Contains(decoded, "\r\n")
	about.LacksLastBreak = decoded != "" && !strings.HasSuffix(decoded, "\n")
	if about.LacksLastBreak {
		decoded += "\n"
	}
	return strings.ReplaceAll(decoded, "\r\n", "\n")
}

// diffLines returns the numbered lines of a unified diff.
func diffLines(before, after string) (lines []line) {
	rows := slices.Collect(strings.Lines(string(diff.Diff("", []byte(before), "", []byte(after)))))
	var oldNumber, newNumber, count int
	for _, row := range rows[min(diffHeadingLines, len(rows)):] {
		l := line{Sign: row[:1], Text: strings.TrimSuffix(row[1:], "\n")}
		switch l.Sign {
		case "@":
			_, _ = fmt.Sscanf(row, "@@ -%d,%d +%d,", &oldNumber, &count, &newNumber) // the library has written it
			if newNumber <= 1 {
				continue
			}
			l.Text = ""
		case "-":
			l.Number = oldNumber
			oldNumber++
		case "+":
			l.Number = newNumber
			newNumber++
		case " ":
			l.Number = newNumber
			oldNumber++
			newNumber++
		}
		lines = append(lines, l)
	}
	return lines
}
