package dialog

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/xvfb"
)

// useDisplay makes the test's own X server the only display.
func useDisplay(t *testing.T, options ...string) *xvfb.Screen {
	t.Helper()
	screen := xvfb.Start(t, options...)
	for _, name := range []string{"WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "XDG_CURRENT_DESKTOP"} {
		t.Setenv(name, "")
	}
	t.Setenv("DISPLAY", screen.Display)
	return screen
}

// plantZenity puts a script of that name first on the PATH, and returns its folder.
func plantZenity(t *testing.T, script string) string {
	t.Helper()
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "zenity"), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", folder+":"+os.Getenv("PATH"))
	return folder
}

func trustAllBut(folder string) func(string) bool {
	return func(path string) bool { return !strings.HasPrefix(path, folder) }
}

func TestAProgramThatCommandsCouldWriteIsPassedOver(t *testing.T) {
	t.Setenv("XDG_CURRENT_DESKTOP", "")
	workspace, links := plantZenity(t, ""), t.TempDir()
	planted := filepath.Join(workspace, "zenity")
	if err := os.Symlink(planted, filepath.Join(links, "zenity")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(workspace)
	t.Setenv("PATH", ":.:"+links+":"+workspace)
	if _, path := findProgram(trustAll); path != planted {
		t.Errorf("control: found %q", path)
	}
	if _, path := findProgram(trustAllBut(workspace)); filepath.Base(filepath.Dir(path)) != "bin" && path != "" {
		t.Errorf("found %q", path)
	}
}

func TestNoDialogOnADisplayThatCommandsCouldReach(t *testing.T) {
	screen := useDisplay(t)
	plantZenity(t, "")
	if Find(trustAll) == nil {
		t.Fatal("control: no dialog on a local display")
	}
	if Find(trustAllBut(filepath.Dir(screen.Socket))) != nil {
		t.Error("a dialog on a socket in a writable folder")
	}
	for _, name := range []string{"", "localhost" + screen.Display, "tcp/" + screen.Display, ":x"} {
		t.Setenv("DISPLAY", name)
		if Find(trustAll) != nil {
			t.Errorf("a dialog on the display %q", name)
		}
	}

	runtimeFolder := t.TempDir()
	if err := os.WriteFile(filepath.Join(runtimeFolder, "wayland-0"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("DISPLAY", "")
	t.Setenv("XDG_RUNTIME_DIR", runtimeFolder)
	t.Setenv("WAYLAND_DISPLAY", "wayland-0")
	if Find(trustAll) == nil || Find(trustAllBut(runtimeFolder)) != nil {
		t.Error("want a dialog on Wayland, unless its socket is in a writable folder")
	}
}

func TestNoOtherProgramCanPoseAsTheDisplay(t *testing.T) {
	// Without its abstract socket, a server cannot tell which numbers are free by itself.
	screen := useDisplay(t, "-nolisten", "local", fmt.Sprint(":", 1000+os.Getpid()%50000))
	abstract := "@" + screen.Socket
	found, _ := findDisplay(trustAll)

	impostor, err := net.Listen("unix", abstract)
	if err != nil {
		t.Fatal("control:", err)
	}
	if _, err := found.secure(); err == nil {
		t.Error("a dialog would be shown to a program that has the abstract socket")
	}
	_ = impostor.Close()

	release, err := found.secure()
	if err != nil {
		t.Fatal(err)
	}
	if impostor, err := net.Listen("unix", abstract); err == nil {
		_ = impostor.Close()
		t.Error("the abstract socket can be taken while a dialog starts")
	}
	screen.Do("getmouselocation")
	release()

	screen.Stop()
	if _, err := found.secure(); err == nil {
		t.Error("a dialog would go on to TCP, as the server has gone")
	}
}

func TestTheProgramInheritsNothing(t *testing.T) {
	useDisplay(t)
	t.Setenv("GTK_MODULES", "planted")
	plantZenity(t, `echo "$PWD|$HOME|$GTK_MODULES|$(readlink /proc/$$/fd/0)" >&2`)
	_, err := Find(trustAll).Ask(t.Context(), Question{})
	if want := "/|/dev/null||/dev/null"; err == nil || !strings.Contains(err.Error(), `"`+want+`"`) {
		t.Errorf("got %v, want %s", err, want)
	}
}
