package dialog

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"
)

func TestOnlyALabelIsAYes(t *testing.T) {
	const fails = Choice(-1)
	for _, c := range []struct {
		program program
		end     ending
		want    Choice
	}{
		{zenity, ending{status: zenityOtherEnding, stdout: "Yes, this time\n"}, ThisTime},
		{zenity, ending{status: zenityOtherEnding, stdout: "Always for this workspace\n"}, fails}, // not offered
		{zenity, ending{status: zenityOtherEnding}, Dismissed},
		{zenity, ending{status: zenityDefaultButton}, No},
		{zenity, ending{status: 0}, fails},
		{zenity, ending{status: 0, stdout: "Usage:\nYes, this time\n"}, fails},
		{zenity, ending{status: 1, stderr: "cannot open display"}, fails},
		{zenity, ending{status: 255, stderr: "This option is not available."}, fails},
		{zenity, ending{status: -1, stdout: "Yes, this time\n"}, fails},
		{kdialog, ending{status: 0, stdout: "Yes, this time\n"}, ThisTime},
		{kdialog, ending{status: 0}, fails},
		{kdialog, ending{status: 1}, Dismissed},
		{kdialog, ending{status: -1}, fails},
		{osascript, ending{status: 0, stdout: "Yes, this time\n"}, ThisTime},
		{osascript, ending{status: 0, stdout: "No\n"}, No},
		{osascript, ending{status: 0}, fails},
		{osascript, ending{status: 1, stderr: "execution error"}, fails},
	} {
		got, err := c.program.choice(Question{}, c.end)
		if (err != nil) != (c.want == fails) || got != max(c.want, Dismissed) {
			t.Errorf("%s with %+v: got %v and %v, want %v", c.program.name, c.end, got, err, c.want)
		}
	}
}

func TestTextStaysTextInMarkup(t *testing.T) {
	for option, p := range map[string]program{"--text=": zenity, "--menu=": kdialog} {
		arguments := p.arguments(Question{Title: "-title", Text: hostileLine})
		i := slices.IndexFunc(arguments, func(argument string) bool { return strings.HasPrefix(argument, option) })
		markup := strings.TrimPrefix(arguments[i], option)
		var element struct {
			Text string `xml:",chardata"`
		}
		if err := xml.Unmarshal([]byte(markup), &element); err != nil || element.Text != hostileLine {
			t.Errorf("%s would show %q: %v", p.name, element.Text, err)
		}
		if strings.Contains(markup, `\`) || slices.Contains(arguments, "-title") {
			t.Errorf("%s would find an escape or an option in %q", p.name, arguments)
		}
	}
}

func TestTextIsNoPartOfTheScriptForMacOS(t *testing.T) {
	const title, text = "-e", `"); Application("Terminal").activate(); ("`
	got := osascript.arguments(Question{Title: title, Text: text, OffersAlways: true})
	want := []string{
		"-l", "JavaScript", "-e", alertScript, "No", "Yes, this time", "Always for this workspace", title, text,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
