package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/termjail/termjail/jail"
)

// forbids says what each guarantee keeps a command from doing, in a few words for the table.
var forbids = map[jail.Guarantee]string{
	jail.Writes:    "change outside files",
	jail.Reads:     "read outside files",
	jail.Secrets:   "read .env or keys",
	jail.Protected: "plant hooks, settings",
	jail.Net:       "reach the network",
	jail.Sockets:   "reach host sockets",
	jail.TreeKill:  "outlive a timeout",
	jail.Memory:    "exhaust memory",
	jail.Processes: "fork without end",

	jail.Credentials: "get your logins",
}

var stateColours = map[jail.State]string{
	jail.Enforced: green,
	jail.Watched:  cyan,
	jail.Partial:  yellow,
	jail.Open:     boldRed,
}

// A fix is one remedy, with the guarantees that it strengthens.
type fix struct {
	text       string
	guarantees []string
}

// formatDiagnosis lays a report out for a person: the table, then what is weak and
// how to mend it, then the work, and last whether commands will run.
func formatDiagnosis(d diagnosis, s style) string {
	r := d.Report
	var gaps, missing, broken strings.Builder
	for _, g := range jail.Guarantees() {
		for _, gap := range r.Guarantees[g].Gaps {
			gaps.WriteString(s.item(string(g), gap))
		}
	}
	for _, mechanism := range slices.Sorted(maps.Keys(r.Missing)) {
		missing.WriteString(s.item(string(mechanism), r.Missing[mechanism]))
	}
	for _, what := range r.Broken {
		broken.WriteString(s.paragraph(what))
	}
	fixes := fixesOf(r)

	var b strings.Builder
	fmt.Fprintf(&b, "termjail %s on %s\n", currentVersion(), r.Platform)
	if d.WorkReport != nil {
		fmt.Fprintf(&b, "System: %s, with the shell %s\n", oneLine(d.System), oneLine(d.Shell))
	}
	fmt.Fprintf(&b, "Workspace: %s\n\n", oneLine(strings.Join(r.Workspace, ", ")))
	b.WriteString(s.guaranteeTable(r, fixes))
	b.WriteString(s.section("Known gaps", gaps.String()))
	b.WriteString(s.section("Not in use", missing.String()))
	b.WriteString(s.section("Does not work in the jail", broken.String()))
	for i, f := range fixes {
		title := fmt.Sprintf("[%d] To strengthen %s", i+1, strings.Join(f.guarantees, ", "))
		b.WriteString(s.section(title, s.fixText(f.text)))
	}
	b.WriteString(s.section("Labels on your files", s.cleanupText(r.Cleanup)))
	if d.WorkReport != nil {
		b.WriteString(s.section("Everyday work", s.workTable(d.Work)))
	}
	b.WriteString("\n" + s.conclusion(r, d.required))
	if d.WorkReport != nil {
		b.WriteString(s.workConclusion(d.WorkReport))
	}
	return b.String()
}

// fixesOf returns each fix of a report once, in the order of the table.
func fixesOf(r *jail.Report) (fixes []fix) {
	for _, g := range jail.Guarantees() {
		text := r.Guarantees[g].Fix
		if i := indexOfFix(fixes, text); i >= 0 {
			fixes[i].guarantees = append(fixes[i].guarantees, string(g))
		} else if text != "" {
			fixes = append(fixes, fix{text, []string{string(g)}})
		}
	}
	return fixes
}

func indexOfFix(fixes []fix, text string) int {
	return slices.IndexFunc(fixes, func(f fix) bool { return f.text == text })
}

// guaranteeTable returns a row for each guarantee. A row that has a fix ends with that fix's number.
func (s style) guaranteeTable(r *jail.Report, fixes []fix) string {
	const nameWidth, stateWidth, forbidsWidth = 13, 10, 23
	var b strings.Builder
	header := pad("GUARANTEE", nameWidth) + pad("STATE", stateWidth) + pad("A COMMAND MUST NOT", forbidsWidth) + "BY"
	b.WriteString(s.paint(bold, header) + "\n")
	for _, g := range jail.Guarantees() {
		verdict := r.Guarantees[g]
		by := verdict.By
		if i := indexOfFix(fixes, verdict.Fix); i >= 0 {
			by += fmt.Sprintf(" [%d]", i+1)
		}
		b.WriteString(pad(g, nameWidth))
		b.WriteString(s.paint(stateColours[verdict.State], pad(verdict.State, stateWidth)))
		b.WriteString(pad(forbids[g], forbidsWidth))
		b.WriteString(s.wrap(nameWidth+stateWidth+forbidsWidth, by))
	}
	return b.String()
}

// pad adds spaces to text, up to a width.
func pad[T ~string](text T, width int) string { return fmt.Sprintf("%-*s", width, text) }

// section returns a body under a title, or "" if the body is empty.
func (s style) section(title, body string) string {
	if body == "" {
		return ""
	}
	return "\n" + s.paint(bold, title) + "\n" + body
}

const sectionIndent = "  "

// paragraph returns text for the body of a section.
func (s style) paragraph(text string) string { return sectionIndent + s.wrap(len(sectionIndent), text) }

// item returns a name, and a text beside it, for the body of a section.
func (s style) item(name, text string) string {
	const nameWidth = 13
	return sectionIndent + pad(name, nameWidth) + s.wrap(len(sectionIndent)+nameWidth, text)
}

// fixText wraps a fix's first line. Those after it are often commands, which
// must survive being pasted, and are left as they are.
func (s style) fixText(text string) string {
	first, rest, hasMore := strings.Cut(strings.TrimSpace(text), "\n")
	if !hasMore {
		return s.paragraph(first)
	}
	return s.paragraph(first) + rest + "\n"
}

// cleanupText returns "" if there are no commands.
func (s style) cleanupText(commands []string) string {
	if len(commands) == 0 {
		return ""
	}
	return s.fixText("They come off when the last server ends, or with `termjail clean`. " +
		"Without termjail, run this in PowerShell:\n" + strings.Join(commands, "\n"))
}

// conclusion says whether commands will run, and which guarantees are open.
func (s style) conclusion(r *jail.Report, required []jail.Guarantee) string {
	var refused, open []string
	for _, g := range jail.Guarantees() {
		if r.Require(g) == nil {
			continue
		}
		open = append(open, string(g))
		if slices.Contains(required, g) {
			refused = append(refused, string(g))
		}
	}
	switch {
	case len(refused) > 0:
		return fmt.Sprintf("%s Required, but open: %s.\nMend that, or run without it: --accept-open %s\n",
			s.paint(boldRed, "Commands are refused."), strings.Join(refused, ", "), strings.Join(refused, " "))
	case len(open) > 0:
		return fmt.Sprintf("%s Open, but not required: %s.\n",
			s.paint(yellow, "Commands will run."), strings.Join(open, ", "))
	}
	return s.paint(green, "Commands will run.") + " No guarantee is open.\n"
}
