package dialog

import (
	"image"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
	"github.com/termjail/termjail/internal/dev/e2e/xvfb"
)

// A toolkit is one kind of real dialog.
type toolkit struct {
	// child is the command that asks childQuestion.
	child, variables []string
	// clicks are the points that give each choice, from the window's bottom right corner.
	clicks map[Choice][]image.Point
	// staysInactive is set if the window takes no keys until it is clicked.
	staysInactive bool
}

func TestZenity(t *testing.T) {
	t.Parallel()
	screen := xvfb.Start(t)
	zenity := screen.Zenity()
	clicks := map[Choice][]image.Point{No: {zenity.No}, ThisTime: {zenity.ThisTime}, Always: {zenity.Always}}
	toolkit{child: []string{os.Args[0]}, clicks: clicks}.test(t, screen)
}

func TestKDialog(t *testing.T) {
	t.Parallel()
	xvfb.Need(t, "kdialog")
	ok := image.Pt(-135, -23)
	toolkit{
		child:     []string{os.Args[0]},
		variables: []string{"XDG_CURRENT_DESKTOP=KDE"},
		clicks: map[Choice][]image.Point{
			No: {{-300, -103}, ok}, ThisTime: {{-300, -72}, ok}, Always: {{-300, -58}, ok},
		},
	}.test(t, xvfb.Start(t))
}

// TestWine needs root and a large download, so it runs only with E2E_REQUIRE=wine.
func TestWine(t *testing.T) {
	if !harness.Required("wine") {
		harness.SkipMissing(t, "wine")
	}
	program := filepath.Join(t.TempDir(), "dialog.exe")
	build := exec.Command("go", "test", "-c", "-vet=off", "-o", program)
	build.Env = append(os.Environ(), "GOOS=windows")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	wine := toolkit{
		child:     []string{"../../../.ci/wine-exec", program},
		variables: []string{"HOME=" + os.Getenv("HOME"), "XDG_CACHE_HOME=" + os.Getenv("XDG_CACHE_HOME")},
		clicks:    map[Choice][]image.Point{No: {{-520, -30}}, ThisTime: {{-315, -30}}, Always: {{-110, -30}}},

		staysInactive: true,
	}
	t.Run("no display", func(t *testing.T) {
		wine.start(t, "").expect(t, "error: showing a dialog: creating a window")
	})
	// Wine keeps to the display of its first program, until none has run for a second.
	time.Sleep(3 * time.Second)
	wine.test(t, xvfb.Start(t))
}

func (k toolkit) test(t *testing.T, shared *xvfb.Screen) {
	run := func(name, want string, act func(*xvfb.Screen, xvfb.Window, *asker)) {
		t.Run(name, func(t *testing.T) {
			screen := shared.For(t)
			child := k.start(t, screen.Display)
			window := screen.Wait("termjail")
			const panelAndTitle = 80
			if window.Area.Dx() > xvfb.Bounds.Dx() || window.Area.Dy() > xvfb.Bounds.Dy()-panelAndTitle {
				t.Errorf("the window takes %v", window.Area.Size())
			}
			act(screen, window, child)
			child.expect(t, want)
			harness.Eventually(t, "the window is gone", func() bool {
				_, isShown := screen.Find("termjail")
				return !isShown
			})
		})
	}
	for choice, points := range k.clicks {
		run("click on "+labels[choice], labels[choice], func(screen *xvfb.Screen, window xvfb.Window, _ *asker) {
			for _, point := range points {
				screen.Click(window.Area.Max.Add(point))
			}
		})
	}
	press := func(keys, want string) {
		run("keys "+keys, want, func(screen *xvfb.Screen, window xvfb.Window, _ *asker) {
			if k.staysInactive {
				screen.Click(window.Area.Min.Add(image.Pt(100, 100)))
			}
			screen.Do("windowfocus", "--sync", window.ID)
			screen.Do(append([]string{"key"}, strings.Fields(keys)...)...)
		})
	}
	press("y a t Y A alt+y alt+a alt+t space Return", labels[No])
	press("Escape", labels[Dismissed])
	for _, key := range []string{"Tab", "Down", "Right", "End"} {
		press(key+" Return", "")
	}
	run("the context ends", labels[Dismissed], func(_ *xvfb.Screen, _ xvfb.Window, child *asker) {
		_, _ = io.WriteString(child.stdin, "\n")
	})
	run("the asker is killed", "", func(_ *xvfb.Screen, _ xvfb.Window, child *asker) {
		_ = child.cmd.Process.Kill()
	})
	t.Run("the display goes", func(t *testing.T) {
		child := k.start(t, shared.Display)
		shared.For(t).Wait("termjail")
		shared.Stop()
		if got := child.expect(t, ""); got == labels[No] {
			t.Error("that counts as No")
		}
	})
}

// An asker is a process that asks childQuestion.
type asker struct {
	cmd    *exec.Cmd
	stdin  io.Writer
	output strings.Builder
}

func (k toolkit) start(t *testing.T, display string) *asker {
	t.Helper()
	child := &asker{cmd: exec.CommandContext(harness.Context(t), k.child[0], k.child[1:]...)}
	child.cmd.Env = append([]string{childVariable + "=1", "PATH=" + os.Getenv("PATH"), "DISPLAY=" + display},
		k.variables...)
	child.cmd.Stdout = &child.output
	var err error
	if child.stdin, err = child.cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	if err := child.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return child
}

// expect waits for the asker, and checks how its output begins. An empty want is anything but a yes.
func (a *asker) expect(t *testing.T, want string) (got string) {
	t.Helper()
	began := time.Now()
	_ = a.cmd.Wait()
	got = a.output.String()
	isYes := got == labels[ThisTime] || got == labels[Always]
	switch {
	case time.Since(began) > harness.Timeout/2:
		t.Errorf("the dialog did not end, and gave %q", got)
	case want == "" && isYes, !strings.HasPrefix(got, want):
		t.Errorf("got %q, want %q", got, want)
	}
	return got
}
