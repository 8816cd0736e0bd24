package dialog

import "golang.org/x/sys/windows"

// These libraries are loaded at the first call of one of their functions.
var (
	user32 = windows.NewLazySystemDLL("user32.dll")
	gdi32  = windows.NewLazySystemDLL("gdi32.dll")

	adjustWindowRectEx           = user32.NewProc("AdjustWindowRectEx")
	createWindowEx               = user32.NewProc("CreateWindowExW")
	defWindowProc                = user32.NewProc("DefWindowProcW")
	destroyWindow                = user32.NewProc("DestroyWindow")
	dispatchMessage              = user32.NewProc("DispatchMessageW")
	drawText                     = user32.NewProc("DrawTextW")
	getDC                        = user32.NewProc("GetDC")
	getMessage                   = user32.NewProc("GetMessageW")
	getProcessWindowStation      = user32.NewProc("GetProcessWindowStation")
	getUserObjectInformation     = user32.NewProc("GetUserObjectInformationW")
	loadCursor                   = user32.NewProc("LoadCursorW")
	postMessage                  = user32.NewProc("PostMessageW")
	postQuitMessage              = user32.NewProc("PostQuitMessage")
	registerClass                = user32.NewProc("RegisterClassW")
	releaseDC                    = user32.NewProc("ReleaseDC")
	sendMessage                  = user32.NewProc("SendMessageW")
	setThreadDpiAwarenessContext = user32.NewProc("SetThreadDpiAwarenessContext")
	setWindowPos                 = user32.NewProc("SetWindowPos")
	systemParametersInfo         = user32.NewProc("SystemParametersInfoW")

	createFont   = gdi32.NewProc("CreateFontW")
	deleteObject = gdi32.NewProc("DeleteObject")
	selectObject = gdi32.NewProc("SelectObject")
)

// These are constants of winuser.h, wingdi.h and windef.h.
const (
	wsCaption       = 0x00C00000
	wsSysMenu       = 0x00080000
	wsChild         = 0x40000000
	wsVisible       = 0x10000000
	wsExTopmost     = 0x00000008
	wsExAppWindow   = 0x00040000
	ssLeftNoWrap    = 0x0C
	ssNoPrefix      = 0x80
	bsDefPushButton = 0x01

	wmClose   = 0x0010
	wmQuit    = 0x0012
	wmSetFont = 0x0030
	wmKeyDown = 0x0100
	wmCommand = 0x0111

	vkReturn = 0x0D
	vkEscape = 0x1B
	vkSpace  = 0x20

	dtCalcRect = 0x0400
	dtNoPrefix = 0x0800

	swpNoActivate = 0x0010
	swpShowWindow = 0x0040
	hwndTopmost   = ^uintptr(0) // -1

	colorButtonFace     = 15
	idcArrow            = 32512
	spiGetWorkArea      = 0x0030
	uoiFlags            = 1
	wsfVisible          = 1
	dpiUnawareGDIScaled = ^uintptr(4) // -5

	defaultCharset = 1
	fixedPitch     = 0x01
	variablePitch  = 0x02
)

// windowClass is WNDCLASSW.
type windowClass struct {
	style                    uint32
	procedure                uintptr
	classExtra, windowExtra  int32
	instance, icon           uintptr
	cursor, background, menu uintptr
	name                     *uint16
}

// message is MSG.
type message struct {
	window         uintptr
	kind           uint32
	wParam, lParam uintptr
	time           uint32
	x, y           int32
	private        uint32
}

// objectFlags is USEROBJECTFLAGS.
type objectFlags struct {
	inherit, reserved int32
	flags             uint32
}

// call calls a function whose failure, if it has one, shows in its result.
//
//go:uintptrescapes
func call(function *windows.LazyProc, arguments ...uintptr) uintptr {
	result, _, _ := function.Call(arguments...)
	return result
}

// wide converts text that holds no NUL, as that of layOut does not.
func wide(text string) *uint16 {
	converted, _ := windows.UTF16PtrFromString(text)
	return converted
}
