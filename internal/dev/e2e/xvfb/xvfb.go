// Package xvfb gives a test an X server of its own, and works its mouse and keyboard with xdotool.
package xvfb

import (
	"bufio"
	"fmt"
	"image"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// Bounds is the screen, which is that of a small laptop.
var Bounds = image.Rect(0, 0, 1366, 768)

// A Screen is a running X server without a window manager. It lets every local user connect.
type Screen struct {
	// Display is the value for DISPLAY, and Socket the path of the server's socket.
	Display, Socket string

	t      testing.TB
	server *exec.Cmd
}

// Start starts a server with the given options, and stops it when the test ends.
func Start(t testing.TB, options ...string) *Screen {
	t.Helper()
	Need(t, "Xvfb", "xdotool")
	size := fmt.Sprintf("%dx%dx24", Bounds.Dx(), Bounds.Dy())
	server := exec.Command("Xvfb", "-displayfd", "1", "-screen", "0", size, "-noreset",
		"-nolisten", "tcp", "-extension", "GLX")
	server.Args = append(server.Args, options...)
	output, err := server.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	s := &Screen{t: t, server: server}
	t.Cleanup(s.Stop)
	number, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		t.Fatalf("Xvfb did not start: %v", err)
	}
	number = strings.TrimSpace(number)
	s.Display, s.Socket = ":"+number, "/tmp/.X11-unix/X"+number
	return s
}

// Need skips the test unless the programs are on the PATH.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			harness.SkipMissing(t, program)
		}
	}
}

// Stop ends the server, which removes its socket.
func (s *Screen) Stop() {
	_ = s.server.Process.Signal(syscall.SIGTERM)
	_ = s.server.Wait()
}

// For returns the same screen, reporting its failures to a subtest.
func (s *Screen) For(t testing.TB) *Screen {
	copied := *s
	copied.t = t
	return &copied
}

// A Window is a window that is on the screen.
type Window struct {
	ID   string
	Area image.Rectangle
}

// Find returns the visible window whose title begins with the given words, if there is one.
func (s *Screen) Find(title string) (w Window, ok bool) {
	found, err := s.xdotool("search", "--onlyvisible", "--name", "^"+title, "getwindowgeometry", "--shell")
	if err != nil {
		return Window{}, false
	}
	var corner, size image.Point
	_, err = fmt.Sscanf(found, "WINDOW=%s\nX=%d\nY=%d\nWIDTH=%d\nHEIGHT=%d",
		&w.ID, &corner.X, &corner.Y, &size.X, &size.Y)
	w.Area = image.Rectangle{corner, corner.Add(size)}
	return w, err == nil
}

// Wait is Find for a window that has to appear.
func (s *Screen) Wait(title string) (w Window) {
	s.t.Helper()
	harness.Eventually(s.t, "a window is shown", func() (ok bool) {
		w, ok = s.Find(title)
		return ok
	})
	return w
}

// Click clicks at a point of the screen.
func (s *Screen) Click(at image.Point) {
	s.t.Helper()
	s.Do(ClickArguments(at)...)
}

// ClickArguments returns the arguments with which xdotool clicks at a point.
func ClickArguments(at image.Point) []string {
	return []string{"mousemove", strconv.Itoa(at.X), strconv.Itoa(at.Y), "click", "1"}
}

// Do runs xdotool.
func (s *Screen) Do(arguments ...string) {
	s.t.Helper()
	if output, err := s.xdotool(arguments...); err != nil {
		s.t.Fatalf("xdotool %q: %v: %s", arguments, err, output)
	}
}

func (s *Screen) xdotool(arguments ...string) (string, error) {
	cmd := exec.CommandContext(harness.Context(s.t), "xdotool", arguments...)
	cmd.Env = []string{"DISPLAY=" + s.Display}
	output, err := cmd.CombinedOutput()
	return string(output), err
}
