package e2e

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

var dialogUser32 = windows.NewLazySystemDLL("user32.dll")

func init() {
	harness.Register("press-button", func(args []string) error {
		const bmClick = 0x00F5
		button, err := strconv.ParseUint(args[0], 10, 64)
		if err != nil {
			return err
		}
		if posted, _, err := dialogUser32.NewProc("PostMessageW").Call(uintptr(button), bmClick, 0, 0); posted == 0 {
			return err
		}
		return nil
	})
}

// findWindow returns the window of a class that comes after another, among a parent's children.
func findWindow(parent, after uintptr, class string, text *uint16) uintptr {
	found, _, _ := dialogUser32.NewProc("FindWindowExW").Call(parent, after,
		uintptr(unsafe.Pointer(windows.StringToUTF16Ptr(class))), uintptr(unsafe.Pointer(text)))
	return found
}

// waitForDialog returns the server's dialog once that is visible.
func waitForDialog(t *testing.T, s *harness.Server, call *harness.Pending) (window uintptr) {
	t.Helper()
	harness.Eventually(t, "the dialog is visible", func() bool {
		if call.Answered() {
			t.Fatalf("no dialog was shown: %v", call.Result())
		}
		window = findWindow(0, window, "termjail-question", nil)
		var owner uint32
		_, _ = windows.GetWindowThreadProcessId(windows.HWND(window), &owner)
		return int(owner) == s.PID() && windows.IsWindowVisible(windows.HWND(window))
	})
	return window
}

// Wine enforces no integrity level. There, this shows only the window of a hidden server, and the control.
func TestGuardACommandCannotAnswerADialog(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.RunningModes(), func(t *testing.T, w *harness.World) {
		isWine := !w.Machine.Labels
		if isWine && os.Getenv("DISPLAY") == "" {
			harness.SkipMissing(t, "display")
		}
		w.Env = append(w.Env, "TERMJAIL_NO_DIALOGS=0")
		// This is how Claude Desktop starts its servers.
		cmd := w.Command(w.Binary, w.Flags()...)
		cmd.SysProcAttr = &syscall.SysProcAttr{HideWindow: true, CreationFlags: windows.CREATE_NO_WINDOW}
		s := w.Start(cmd)
		s.Handshake()
		call, _ := requestInDialog(w, s)
		window := waitForDialog(t, s, call)
		const extendedStyle, topmost = ^uintptr(19), 0x8 // GWL_EXSTYLE is -20
		if style, _, _ := dialogUser32.NewProc("GetWindowLongW").Call(window, extendedStyle); style&topmost == 0 {
			t.Error("other windows can cover the dialog")
		}
		time.Sleep(dialogReadingTime)

		yes := findWindow(window, 0, "BUTTON", windows.StringToUTF16Ptr("Yes, this time"))
		press := harness.Child("press-button", fmt.Sprint(yes))
		if w.Mode != harness.JobOnly {
			if r := tryInJail(t, s, press); r.OK() || call.Answered() {
				t.Fatalf("a command has pressed the button: %v", r)
			}
		}
		w.MustOutside(press)
		expectRequestStatus(t, call, "granted")
	})
}
