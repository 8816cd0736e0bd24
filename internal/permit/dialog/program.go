package dialog

import (
	"fmt"
	"html"
	"slices"
	"strconv"
	"strings"
)

// A program shows a dialog and prints the label of the choice.
//
// An exit status alone is never taken for a yes, because the toolkits also exit with 0 or 1 for
// reasons of their own. No argument begins with the question's text, so none can be taken for an option.
type program struct {
	name      string
	arguments func(Question) []string
	variables []string
	// withLabel is the exit status that goes with a label.
	withLabel int
	// silent says what an exit status means if nothing was printed.
	silent map[int]Choice
}

// An ending is what a program left behind.
type ending struct {
	status         int // -1 after a signal
	stdout, stderr string
}

// choice returns the answer that a program gave to a question.
func (p program) choice(q Question, end ending) (Choice, error) {
	if choice, ok := p.silent[end.status]; ok && end.stdout == "" {
		return choice, nil
	}
	for _, choice := range q.spacedChoices() {
		if end.status == p.withLabel && end.stdout == labels[choice]+"\n" {
			return choice, nil
		}
	}
	return Dismissed, fmt.Errorf("%s gave no answer (exit status %d): %.300q",
		p.name, end.status, strings.TrimSpace(end.stderr))
}

// spacedChoices puts a harmless choice beside the default. zenity and kdialog cannot be told to ignore
// keys, and someone who is typing in another window may well press Tab or an arrow, and then Enter.
func (q Question) spacedChoices() []Choice {
	return slices.Insert(q.choices(), 1, Dismissed)
}

// These replace zenity's exit statuses 0 and 1, which it also has for reasons other than a button.
const (
	zenityDefaultButton = 10
	zenityOtherEnding   = 11
)

// zenity takes the same arguments in versions 3 and 4. A warning has one button of its own, which is
// the default and prints nothing. That button is No.
var zenity = program{
	name: "zenity",
	arguments: func(q Question) []string {
		arguments := []string{
			"--warning", "--no-wrap", "--title=" + q.Title, "--ok-label=" + labels[No],
			`--text=<span font="monospace 9">` + escapeMarkup(q.Text) + "</span>",
			// Version 4 stacks the buttons of a narrow window. Tab then leads from No to a yes, and a
			// long text pushes No off the screen.
			"--width=1100",
		}
		for _, choice := range q.spacedChoices()[1:] {
			arguments = append(arguments, "--extra-button="+labels[choice])
		}
		return arguments
	},
	variables: []string{
		"ZENITY_OK=" + strconv.Itoa(zenityDefaultButton),
		"ZENITY_ESC=" + strconv.Itoa(zenityOtherEnding),
		"ZENITY_EXTRA=" + strconv.Itoa(zenityOtherEnding),
		"GSK_RENDERER=cairo", // GTK 4 would first compile its shaders
	},
	withLabel: zenityOtherEnding,
	silent:    map[int]Choice{zenityDefaultButton: No, zenityOtherEnding: Dismissed},
}

// kdialog shows the choices as a list. Its message boxes answer only by exit status, and that of their
// second button is the one with which Qt exits when it loses the display.
var kdialog = program{
	name: "kdialog",
	arguments: func(q Question) []string {
		// A letter key selects the row that begins with that letter, so no row begins with one.
		const zeroWidthSpace = "\u200b"
		arguments := []string{
			"--title=" + q.Title, "--default=" + zeroWidthSpace + labels[No],
			`--menu=<pre align="left" style="font-size: 12px">` + escapeMarkup(q.Text) + "</pre>",
		}
		for _, choice := range q.spacedChoices() {
			arguments = append(arguments, labels[choice], zeroWidthSpace+labels[choice])
		}
		// The keys End and Page Down select the last row, so that is an empty one.
		return append(arguments, labels[Dismissed], zeroWidthSpace)
	},
	silent: map[int]Choice{1: Dismissed},
}

// escapeMarkup keeps text as it is in the markup of Pango and of Qt. zenity and kdialog expand backslash
// escapes before they read the markup.
func escapeMarkup(text string) string {
	return strings.ReplaceAll(html.EscapeString(text), `\`, "&#92;")
}

// osascript gets the question as arguments of a fixed script, so that no text is read as code.
var osascript = program{
	name: "osascript",
	arguments: func(q Question) []string {
		// Options end at the first operand, which is the label of No.
		var arguments []string
		for _, choice := range q.choices() {
			arguments = append(arguments, labels[choice])
		}
		return slices.Concat([]string{"-l", "JavaScript", "-e", alertScript}, arguments, []string{q.Title, q.Text})
	},
}

// alertScript shows an NSAlert, since "display dialog" is too narrow for a diff. It sends no Apple
// event, so macOS asks for no permission. Return presses the first button, and no key reaches the others.
const alertScript = `
ObjC.import('AppKit');

function run(words) {
	const accessoryPolicy = 1, firstButtonCode = 1000;
	const text = words.pop(), title = words.pop(), labels = words;
	const app = $.NSApplication.sharedApplication;
	app.setActivationPolicy(accessoryPolicy);

	const field = $.NSTextField.alloc.init;
	field.editable = false;
	field.bezeled = false;
	field.drawsBackground = false;
	field.font = $.NSFont.userFixedPitchFontOfSize(11);
	field.stringValue = text;
	field.sizeToFit;

	const alert = $.NSAlert.alloc.init;
	alert.messageText = title;
	alert.accessoryView = field;
	alert.addButtonWithTitle(labels[0]);
	for (const label of labels.slice(1)) {
		const button = alert.addButtonWithTitle(label);
		button.keyEquivalent = '';
		button.refusesFirstResponder = true;
	}
	app.activateIgnoringOtherApps(true);
	return labels[Number(alert.runModal) - firstButtonCode];
}
`
