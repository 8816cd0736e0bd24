package xvfb

import (
	"image"
	"os/exec"
	"strings"
)

// Buttons are the places of a dialog's buttons, from its bottom right corner.
type Buttons struct{ No, ThisTime, Always image.Point }

// Zenity returns where this machine's zenity puts the buttons of a question that offers all three.
func (s *Screen) Zenity() Buttons {
	s.t.Helper()
	Need(s.t, "zenity")
	cmd := exec.Command("zenity", "--version")
	cmd.Env = []string{"DISPLAY=" + s.Display, "DBUS_SESSION_BUS_ADDRESS=disabled:", "HOME=/dev/null"}
	version, err := cmd.Output()
	if err != nil {
		s.t.Fatal(err)
	}
	if strings.HasPrefix(string(version), "3.") {
		return Buttons{No: image.Pt(-550, -25), ThisTime: image.Pt(-290, -25), Always: image.Pt(-110, -25)}
	}
	return Buttons{No: image.Pt(-1050, -50), ThisTime: image.Pt(-460, -50), Always: image.Pt(-170, -50)}
}
