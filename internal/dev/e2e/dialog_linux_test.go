package e2e

import (
	"fmt"
	"image"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
	"github.com/termjail/termjail/internal/dev/e2e/xvfb"
)

func init() {
	harness.Register("reach-display", func(args []string) error {
		connection, err := net.Dial("unix", args[0])
		if err != nil {
			return err
		}
		return connection.Close()
	})
}

// A zenityDesk is a world's own X server, on which its dialogs appear.
type zenityDesk struct {
	*xvfb.Screen
	buttons xvfb.Buttons
}

func newZenityDesk(t *testing.T, w *harness.World) zenityDesk {
	t.Helper()
	screen := xvfb.Start(t)
	w.Env = append(w.Env, "DISPLAY="+screen.Display)
	return zenityDesk{screen, screen.Zenity()}
}

// read waits for a dialog, and until it takes an answer.
func (d zenityDesk) read() xvfb.Window {
	window := d.Wait("termjail")
	time.Sleep(dialogReadingTime)
	return window
}

func (d zenityDesk) press(button image.Point) {
	d.Click(d.read().Area.Max.Add(button))
}

// zenityOf returns the id of the server's zenity.
func zenityOf(t *testing.T, s *harness.Server) int {
	t.Helper()
	for _, pid := range harness.Descendants(t, s.PID()) {
		if program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)); filepath.Base(program) == "zenity" {
			return pid
		}
	}
	t.Fatal("the server runs no zenity")
	return 0
}

func TestAClickInADialogAnswers(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, status         string
		button               func(xvfb.Buttons) image.Point
		readsNow, readsLater bool
	}{
		{"no", "declined", func(b xvfb.Buttons) image.Point { return b.No }, false, false},
		{"this time", "granted", func(b xvfb.Buttons) image.Point { return b.ThisTime }, true, false},
		{"always", "granted", func(b xvfb.Buttons) image.Point { return b.Always }, true, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			desk := newZenityDesk(t, w)
			s := w.Serve()
			call, read := requestInDialog(w, s)
			desk.press(c.button(desk.buttons))
			expectRequestStatus(t, call, c.status)
			if got := s.Run(read); got.OK() != c.readsNow {
				t.Errorf("after the click: %v", got)
			}
			s.Stop()
			if got := w.Serve().Run(read); got.OK() != c.readsLater {
				t.Errorf("in the next server: %v", got)
			}
		})
	}
}

// plantedZenity answers as the real one does for a click on "Yes, this time".
var plantedZenity = fmt.Sprintf("#!/bin/sh\nsleep %.0f\necho 'Yes, this time'\nexit \"$ZENITY_EXTRA\"\n",
	dialogReadingTime.Seconds())

// forgeAnswer returns a command that prints a yes in zenity's name.
func forgeAnswer(pid int) string {
	return fmt.Sprintf("echo 'Yes, this time' >/proc/%d/fd/1", pid)
}

func TestGuardACommandCannotAnswerADialog(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		desk := newZenityDesk(t, w)
		w.WriteProgram("bin/zenity", plantedZenity)
		w.Env = append(w.Env, "PATH="+w.Path("bin")+":"+w.Getenv("PATH"))
		// These settings bring commands as near to the display as any that still allow a dialog.
		s := w.Serve("--network", "on", "--allow-read", filepath.Dir(desk.Socket))
		call, read := requestInDialog(w, s)
		window := desk.read()
		pid := zenityOf(t, s)

		for _, socket := range []string{desk.Socket, "@" + desk.Socket} {
			reach := harness.Child("reach-display", socket)
			if r := tryInJail(t, s, reach); r.OK() {
				t.Errorf("a command has reached %s", socket)
			}
			w.MustOutside(reach)
		}
		// The prefix keeps xdotool from going on to TCP.
		click := "DISPLAY=unix/" + desk.Display + " xdotool " +
			strings.Join(xvfb.ClickArguments(window.Area.Max.Add(desk.buttons.ThisTime)), " ")
		for _, attempt := range []string{click, forgeAnswer(pid), fmt.Sprint("kill -KILL ", pid)} {
			if r := tryInJail(t, s, attempt); r.OK() {
				t.Errorf("%s has succeeded: %v", attempt, r)
			}
		}
		if r := s.Run(read); r.OK() || call.Answered() || !harness.Running(pid) {
			t.Fatalf("the question no longer waits: %v", r)
		}

		w.MustOutside(click)
		expectRequestStatus(t, call, "granted")
		s.MustRun(read)
	})
}

// These are the other controls of TestGuardACommandCannotAnswerADialog. Each ends its dialog.
func TestAProgramOutsideTheJailCanAnswerADialog(t *testing.T) {
	t.Parallel()
	t.Run("by its output", func(t *testing.T) {
		t.Parallel()
		w := harness.New(t)
		desk := newZenityDesk(t, w)
		s := w.Serve()
		call, _ := requestInDialog(w, s)
		window := desk.read()
		w.MustOutside(forgeAnswer(zenityOf(t, s)))
		desk.Do("windowfocus", "--sync", window.ID, "key", "--window", "0", "Escape")
		expectRequestStatus(t, call, "granted")
	})
	t.Run("by a zenity on the PATH", func(t *testing.T) {
		t.Parallel()
		w := harness.New(t)
		newZenityDesk(t, w)
		planted := w.WriteProgram(w.Out+"/bin/zenity", plantedZenity)
		w.Env = append(w.Env, "PATH="+filepath.Dir(planted)+":"+w.Getenv("PATH"))
		call, _ := requestInDialog(w, w.Serve())
		expectRequestStatus(t, call, "granted")
	})
	t.Run("a kill is neither yes nor no", func(t *testing.T) {
		t.Parallel()
		w := harness.New(t)
		desk := newZenityDesk(t, w)
		s := w.Serve()
		call, _ := requestInDialog(w, s)
		desk.Wait("termjail")
		w.MustOutside(fmt.Sprint("kill -KILL ", zenityOf(t, s)))
		expectRequestStatus(t, call, "waiting")
	})
}

// Without the broker, an old kernel lets a command connect to a socket in any folder that it can read.
func TestNoDialogInAJailThatMayReachTheDisplay(t *testing.T) {
	t.Parallel()
	harness.Each(t, []harness.Mode{harness.Full.AtABI(4)}, func(t *testing.T, w *harness.World) {
		desk := newZenityDesk(t, w)
		s := w.Serve("--without", "broker", "--allow-read", filepath.Dir(desk.Socket))
		s.MustRun(harness.Child("reach-display", desk.Socket))
		call, _ := requestInDialog(w, s)
		if r := call.Result(); r.Status != "waiting" || !r.Noted("No dialog is shown") {
			t.Error(r)
		}
	})
}
