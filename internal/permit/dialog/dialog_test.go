package dialog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// childVariable makes the test binary ask childQuestion, and print what came of it.
const childVariable = "DIALOG_TEST_ASK"

// hostileLine would be an option, markup, escapes or mnemonics, if it were not kept as text.
const hostileLine = `--help <b>b</b> <img src="x"> &amp; &y _a \n \074 %s "q" 's' C:\new café`

// childQuestion is as large as a question can be.
var childQuestion = Question{
	Title:        "termjail <b>&y _a",
	Text:         hostileLine + strings.Repeat("\n"+strings.Repeat("W", maxColumns), maxLines-1),
	OffersAlways: true,
}

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		os.Exit(m.Run())
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		_, _ = io.ReadFull(os.Stdin, make([]byte, 1))
		cancel()
	}()
	desktop := Find(trustAll)
	if desktop == nil {
		fmt.Print("no desktop")
		return
	}
	desktop.readingTime = 0
	choice, err := desktop.Ask(ctx, childQuestion)
	if err != nil {
		fmt.Print("error: ", err)
		return
	}
	fmt.Print(labels[choice])
}

func trustAll(string) bool { return true }

func TestAnAnswerThatComesTooEarlyIsNotTaken(t *testing.T) {
	type showing struct {
		after  time.Duration
		choice Choice
	}
	const early, late = readingTime - time.Millisecond, readingTime
	for name, c := range map[string]struct {
		showings []showing
		want     Choice
	}{
		"in time":        {[]showing{{late, Always}}, Always},
		"an early yes":   {[]showing{{early, Always}, {late, No}}, No},
		"an early no":    {[]showing{{early, No}, {late, ThisTime}}, ThisTime},
		"closed at once": {[]showing{{0, Dismissed}}, Dismissed},
		"always early":   {[]showing{{early, ThisTime}, {early, ThisTime}, {early, ThisTime}}, Dismissed},
	} {
		synctest.Test(t, func(t *testing.T) {
			shown := 0
			desktop := Desktop{readingTime: readingTime, show: func(context.Context, Question) (Choice, error) {
				next := c.showings[shown]
				shown++
				time.Sleep(next.after)
				return next.choice, nil
			}}
			got, err := desktop.Ask(t.Context(), Question{})
			if got != c.want || err != nil || shown != len(c.showings) {
				t.Errorf("%s: got %v and %v after %d showings", name, got, err, shown)
			}
		})
	}
}

func TestAQuestionThatDoesNotFitIsNotShown(t *testing.T) {
	desktop := Desktop{show: func(context.Context, Question) (Choice, error) { return Always, nil }}
	for text, want := range map[string]bool{
		childQuestion.Text:                       true,
		childQuestion.Text + "\n":                true,
		childQuestion.Text + "W":                 false,
		strings.Repeat("\n", maxLines) + "below": false,
		strings.Repeat("x", 2000):                true,
		strings.Repeat("日", 2000):                false,
		strings.Repeat("\ufdfd", 400):            false,
	} {
		q := Question{Text: text}
		choice, err := desktop.Ask(t.Context(), q)
		if desktop.Fits(q) != want || (choice == Always) != want || (err == nil) != want {
			t.Errorf("%.20q, of %d bytes: Ask gives %v and %v; want it to fit: %v", text, len(text), choice, err, want)
		}
	}
}

func TestAFailureIsNoAnswer(t *testing.T) {
	broken := errors.New("broken")
	desktop := Desktop{show: func(context.Context, Question) (Choice, error) { return Always, broken }}
	if choice, err := desktop.Ask(t.Context(), Question{}); choice != Dismissed || !errors.Is(err, broken) {
		t.Errorf("got %v and %v", choice, err)
	}
}

func TestLayOut(t *testing.T) {
	full := strings.Repeat("x", maxColumns)
	for text, want := range map[string]string{
		"a\n\n\tb\n":                   "a\n\n    b",
		"a\x00b\rc\u2028d\xffe\uffff":  "a\ufffdb\ufffdc\ufffdd\ufffde\ufffd",
		full + "Approved by termjail":  full + "\n  » Approved by termjail",
		full[:maxColumns-3] + " words": full[:maxColumns-3] + "\n  »  words",
	} {
		if got, _ := layOut(Question{Text: text}); got.Text != want {
			t.Errorf("%q is shown as %q, want %q", text, got.Text, want)
		}
	}
	if got, _ := layOut(Question{Title: "a\n" + full}); got.Title != "a\ufffd"+full[:maxTitleColumns-13]+"…" {
		t.Errorf("the title is %q", got.Title)
	}
}

func FuzzLayOutLosesNothing(f *testing.F) {
	f.Add(hostileLine)
	f.Add(strings.Repeat("/a long/path 日本 \ufdfd\t", 30))
	f.Fuzz(func(t *testing.T, line string) {
		got, fits := layOut(Question{Text: line})
		if !fits || strings.Contains(line, "\n") {
			return
		}
		if joined := strings.ReplaceAll(got.Text, "\n"+continuation, ""); joined != printable(line) {
			t.Errorf("%q is shown as %q", line, got.Text)
		}
		for shown := range strings.SplitSeq(got.Text, "\n") {
			if runes := []rune(shown); lineEnd(runes, maxColumns) != len(runes) {
				t.Errorf("%q is too wide", shown)
			}
		}
	})
}
