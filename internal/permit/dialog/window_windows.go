package dialog

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// The window is built from Windows' own controls. A message box would answer to the bare keys Y and N,
// and neither it nor a task dialog has a font of fixed width.
const (
	className     = "termjail-question"
	frameStyle    = wsCaption | wsSysMenu
	extendedStyle = wsExTopmost | wsExAppWindow
	// firstButtonID plus a choice is the id of its button. Windows' own commands have the lowest ids.
	firstButtonID = 100
)

// These sizes are in pixels at 96 to the inch. Windows scales the window for other screens.
const (
	margin       = 16
	fontHeight   = 13
	buttonWidth  = 190
	buttonHeight = 28
)

func find(func(string) bool) showFunc {
	// Session 0 is that of services and of ssh, and has no screen.
	var session uint32
	if err := windows.ProcessIdToSessionId(windows.GetCurrentProcessId(), &session); err != nil || session == 0 {
		return nil
	}
	return func(ctx context.Context, q Question) (choice Choice, err error) {
		var thread sync.WaitGroup
		thread.Go(func() {
			// A window belongs to its thread. This one ends with the goroutine, and so do its messages.
			runtime.LockOSThread()
			choice, err = showWindow(ctx, q)
		})
		thread.Wait()
		return choice, err
	}
}

func showWindow(ctx context.Context, q Question) (Choice, error) {
	if !hasVisibleStation() {
		return Dismissed, errors.New("this process has no desktop")
	}
	if setThreadDpiAwarenessContext.Find() == nil {
		call(setThreadDpiAwarenessContext, dpiUnawareGDIScaled) // scaled text stays sharp
	}
	textFont, buttonFont := newFont("Consolas", fixedPitch), newFont("Segoe UI", variablePitch)
	defer call(deleteObject, textFont)
	defer call(deleteObject, buttonFont)

	registerOnce()
	window, _, err := createWindowEx.Call(extendedStyle, uintptr(unsafe.Pointer(wide(className))),
		uintptr(unsafe.Pointer(wide(q.Title))), frameStyle, 0, 0, 0, 0, 0, 0, 0, 0)
	if window == 0 {
		return Dismissed, fmt.Errorf("creating a window: %w", err)
	}
	defer call(destroyWindow, window)
	content, err := fill(window, q, textFont, buttonFont)
	if err != nil {
		return Dismissed, err
	}
	if err := raise(window, content); err != nil {
		return Dismissed, err
	}
	stop := context.AfterFunc(ctx, func() { call(postMessage, window, wmClose, 0, 0) })
	defer stop()
	return waitForChoice(q), nil
}

// hasVisibleStation reports whether windows appear on a screen. Elsewhere they would wait unseen.
func hasVisibleStation() bool {
	var station objectFlags
	ok := call(getUserObjectInformation, call(getProcessWindowStation), uoiFlags,
		uintptr(unsafe.Pointer(&station)), unsafe.Sizeof(station), 0)
	return ok != 0 && station.flags&wsfVisible != 0
}

func newFont(face string, pitch uintptr) uintptr {
	height := -fontHeight // a negative height is that of the letters, without the space between lines
	return call(createFont, uintptr(height), 0, 0, 0, 0, 0, 0, 0, defaultCharset, 0, 0, 0, pitch,
		uintptr(unsafe.Pointer(wide(face))))
}

// registerOnce registers the window's class. If that fails, so does creating the window.
var registerOnce = sync.OnceFunc(func() {
	call(registerClass, uintptr(unsafe.Pointer(&windowClass{
		procedure:  windows.NewCallback(handleMessage),
		cursor:     call(loadCursor, 0, idcArrow),
		background: colorButtonFace + 1,
		name:       wide(className),
	})))
})

// fill adds the text and the buttons to the window, and returns the area that they need.
func fill(window uintptr, q Question, textFont, buttonFont uintptr) (content windows.Rect, err error) {
	add := func(class, text string, style, id, font uintptr, x, y, width, height int32) {
		control, _, cause := createWindowEx.Call(0, uintptr(unsafe.Pointer(wide(class))),
			uintptr(unsafe.Pointer(wide(text))), wsChild|wsVisible|style,
			uintptr(x), uintptr(y), uintptr(width), uintptr(height), window, id, 0, 0)
		if control == 0 {
			err = fmt.Errorf("creating a control: %w", cause)
			return
		}
		call(sendMessage, control, wmSetFont, font, 0)
	}
	text := measure(window, q.Text, textFont)
	buttonsWidth := int32(len(q.choices())) * (buttonWidth + margin)
	content.Right = max(text.Right+margin, buttonsWidth) + margin
	content.Bottom = text.Bottom + buttonHeight + 3*margin
	add("STATIC", q.Text, ssLeftNoWrap|ssNoPrefix, 0, textFont, margin, margin, content.Right-margin, text.Bottom)
	x, style := content.Right-buttonsWidth, uintptr(bsDefPushButton)
	for _, choice := range q.choices() {
		add("BUTTON", labels[choice], style, firstButtonID+uintptr(choice), buttonFont,
			x, text.Bottom+2*margin, buttonWidth, buttonHeight)
		x, style = x+buttonWidth+margin, 0
	}
	return content, err
}

func measure(window uintptr, text string, font uintptr) (area windows.Rect) {
	const wholeString = ^uintptr(0)
	device := call(getDC, window)
	defer call(releaseDC, window, device)
	defer call(selectObject, device, call(selectObject, device, font))
	call(drawText, device, uintptr(unsafe.Pointer(wide(text))), wholeString,
		uintptr(unsafe.Pointer(&area)), dtCalcRect|dtNoPrefix)
	return area
}

// raise shows the window in the middle of the screen, above all others, and leaves the focus where it is.
//
// Windows does not let a process in the background take the foreground, but lets it have a topmost
// window. ShowWindow would not do: its first call obeys a host that started this process hidden.
func raise(window uintptr, content windows.Rect) error {
	var screen windows.Rect
	call(systemParametersInfo, spiGetWorkArea, 0, uintptr(unsafe.Pointer(&screen)), 0)
	call(adjustWindowRectEx, uintptr(unsafe.Pointer(&content)), frameStyle, 0, extendedStyle)
	width, height := content.Right-content.Left, content.Bottom-content.Top
	x, y := (screen.Left+screen.Right-width)/2, (screen.Top+screen.Bottom-height)/2
	if x < screen.Left || y < screen.Top {
		return errors.New("the question is larger than the screen")
	}
	shown, _, err := setWindowPos.Call(window, hwndTopmost, uintptr(x), uintptr(y), uintptr(width), uintptr(height),
		swpShowWindow|swpNoActivate)
	if shown == 0 {
		return fmt.Errorf("showing the window: %w", err)
	}
	return nil
}

// waitForChoice runs the message loop. No key is passed on to a button, so no key can give a yes.
func waitForChoice(q Question) Choice {
	var next message
	for int32(call(getMessage, uintptr(unsafe.Pointer(&next)), 0, 0, 0)) > 0 {
		switch {
		case next.kind != wmKeyDown:
			call(dispatchMessage, uintptr(unsafe.Pointer(&next)))
		case next.wParam == vkReturn, next.wParam == vkSpace:
			return No
		case next.wParam == vkEscape:
			return Dismissed
		}
	}
	for _, choice := range q.choices() {
		if next.kind == wmQuit && next.wParam == firstButtonID+uintptr(choice) {
			return choice
		}
	}
	return Dismissed
}

// handleMessage is the window's procedure. It ends the message loop with the id of the pressed button.
func handleMessage(window, kind, wParam, lParam uintptr) uintptr {
	switch uint32(kind) {
	case wmCommand:
		call(postQuitMessage, wParam)
	case wmClose:
		call(postQuitMessage, 0)
	default:
		return call(defWindowProc, window, kind, wParam, lParam)
	}
	return 0
}
