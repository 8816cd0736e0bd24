package dialog

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A display is a local X11 or Wayland server.
type display struct {
	// variables are all that a dialog's program gets of the user's environment. Many others name code
	// to load, such as GTK_MODULES, and a tool like direnv may have pointed them into the workspace.
	variables []string
	// x11Socket is the path of the X server's socket, or "" if there is only Wayland.
	x11Socket string
}

// sessionVariables name no file, and tell a toolkit how to look.
var sessionVariables = []string{"XDG_CURRENT_DESKTOP", "XDG_SESSION_TYPE", "KDE_SESSION_VERSION", "GDK_SCALE"}

// findDisplay reports false if there is no display, or if commands could connect to one and so press the
// buttons. They can connect to a socket in a folder that they can write, and perhaps to one over TCP.
func findDisplay(isTrusted func(string) bool) (found display, ok bool) {
	// Without a home folder, no style sheet, font or plugin that a command has put there is loaded.
	found.variables = []string{"HOME=/dev/null", "LC_ALL=C.UTF-8"}
	pass := func(name, value string) { found.variables = append(found.variables, name+"="+value) }
	for _, name := range sessionVariables {
		if value := os.Getenv(name); value != "" {
			pass(name, value)
		}
	}

	// A screen reader presses buttons by way of the session's bus, and so could a command that posed as it.
	runtimeFolder, bus := os.Getenv("XDG_RUNTIME_DIR"), "disabled:"
	if socket, ok := resolveTrusted(filepath.Join(runtimeFolder, "bus"), isTrusted); ok {
		bus = "unix:path=" + socket
	}
	pass("DBUS_SESSION_BUS_ADDRESS", bus)
	if folder, ok := resolveTrusted(runtimeFolder, isTrusted); ok {
		pass("XDG_RUNTIME_DIR", folder)
	}

	wayland := os.Getenv("WAYLAND_DISPLAY")
	if wayland != "" {
		if !filepath.IsAbs(wayland) {
			wayland = filepath.Join(runtimeFolder, wayland)
		}
		if wayland, ok = resolveTrusted(wayland, isTrusted); !ok {
			return display{}, false
		}
		pass("WAYLAND_DISPLAY", wayland)
	}

	x11 := os.Getenv("DISPLAY")
	if x11 == "" {
		return found, wayland != ""
	}
	found.x11Socket = x11Socket(x11)
	if _, ok := resolveTrusted(found.x11Socket, isTrusted); !ok {
		return display{}, false
	}
	pass("DISPLAY", x11)
	pass("XAUTHORITY", cmp.Or(os.Getenv("XAUTHORITY"), filepath.Join(os.Getenv("HOME"), ".Xauthority")))
	return found, true
}

// x11Socket returns the socket of a display such as ":0" or ":0.1", or "" if it is not a local one.
func x11Socket(name string) string {
	host, rest, _ := strings.Cut(name, ":")
	digits, _, _ := strings.Cut(rest, ".")
	number, err := strconv.ParseUint(digits, 10, 16)
	if host != "" || err != nil {
		return ""
	}
	return fmt.Sprintf("/tmp/.X11-unix/X%d", number)
}

// secure makes sure that the program reaches the real X server, until release is called.
//
// An X client tries an abstract socket first, then the file of the same name, and then TCP. A command
// that shares the machine's network can listen on the first or the last of those, if the server does not.
func (d display) secure() (release func(), err error) {
	if d.x11Socket == "" {
		return func() {}, nil
	}
	server, err := listenerOf(d.x11Socket)
	if err != nil {
		return nil, fmt.Errorf("connecting to the display at %s: %w", d.x11Socket, err)
	}
	abstract := "@" + d.x11Socket
	if listener, err := listenerOf(abstract); err == nil && listener == server {
		return func() {}, nil
	}
	// A socket that is bound and does not listen keeps the name taken, and sends clients on to the file.
	holder, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	release = func() { _ = unix.Close(holder) }
	if err := unix.Bind(holder, &unix.SockaddrUnix{Name: abstract}); err != nil {
		release()
		return nil, fmt.Errorf("a program other than the X server has the socket %s: %w", abstract, err)
	}
	return release, nil
}

// listenerOf returns the process that listens on a Unix socket.
func listenerOf(name string) (unix.Ucred, error) {
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return unix.Ucred{}, err
	}
	defer func() { _ = unix.Close(socket) }()
	if err := unix.Connect(socket, &unix.SockaddrUnix{Name: name}); err != nil {
		return unix.Ucred{}, err
	}
	listener, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return unix.Ucred{}, err
	}
	return *listener, nil
}
