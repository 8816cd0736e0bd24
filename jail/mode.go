package jail

import (
	"slices"

	"github.com/termjail/termjail/jail/internal/windows/labels"
	"github.com/termjail/termjail/jail/internal/windows/psec"
)

// A Mode is what differs between the jails that one policy gets on different Windows machines.
// On other systems it is the zero value.
type Mode struct {
	// Mechanism is [PSEC] or [Labels], or empty if neither confines files.
	Mechanism Mechanism
	// Open lists the guarantees that the mechanism cannot give on this machine.
	Open []Guarantee
	// Fix says why those are open, and what would close them. It is worded for users of the termjail command.
	Fix string
	// NoLoopback is set if commands cannot connect to localhost, not even to their own servers.
	NoLoopback bool
	// LoopbackNeedsUpdate, if set, names the Windows update without which [Policy.AllowLoopback] does nothing.
	LoopbackNeedsUpdate string
	// OtherShell is set if the first of [Policy.Shells] does not work. It is the program of the next that does.
	OtherShell string
	// Cleanup lists PowerShell commands that take the jail's labels off the user's files, for a user
	// who no longer has termjail.
	Cleanup []string
}

// ExpectMode returns at once the mode that a jail with this policy is likely to have. It goes by the
// machine, and by the last jail that was started with p.StateDir. [Jail.Mode] has the facts.
func ExpectMode(p Policy) Mode { return expectMode(&p) }

// Mode returns the jail's mode.
func (j *Jail) Mode() Mode {
	if b, ok := j.currentBackend().(selectedBackend); ok {
		return b.mode()
	}
	return Mode{}
}

// These are the reasons for which PSEC is not even tried.
const (
	psecAbsent   = "this build of Windows has no process security environment"
	psecElevated = "termjail runs as an administrator, and commands would keep that group"
)

// These updates of Windows 11 24H2 and 25H2 brought PSEC, and then its rules for localhost. Every later
// update includes them.
const (
	psecUpdate     = "KB5120998"
	loopbackUpdate = "KB5124010"
)

// modeOf returns the mode of a jail with this selection, on a build whose PSEC has this support.
func modeOf(selected selection, p *Policy, support psec.Support) Mode {
	mode := Mode{Mechanism: selected.Mechanism}
	if selected.Workspace != nil {
		mode.OtherShell = selected.Workspace.OtherShell
	}
	switch selected.Mechanism {
	case PSEC:
		mode.NoLoopback = !p.wantsLoopback() || !support.Ingress
		if !support.Ingress {
			mode.LoopbackNeedsUpdate = loopbackUpdate
		}
		if !support.Deny {
			mode.Open = []Guarantee{Secrets}
			mode.Fix = "This build of Windows cannot hide single files. Install its latest update."
		}
	case Labels:
		mode.Open = slices.Clone(openUnderLabels)
		mode.Fix = "Commands can read your files, apart from secret ones, and send them anywhere. " +
			howToGetPSEC(selected.PassedOver[PSEC])
		for _, path := range p.writable() {
			mode.Cleanup = append(mode.Cleanup, labels.ManualRemoval(path))
		}
	default:
		mode.Open = []Guarantee{Writes, Reads, Secrets, Net, Sockets}
		mode.Fix = howToGetPSEC(selected.PassedOver[PSEC]) + " Labels confine writes without that. They need a " +
			"project folder of your own on a local NTFS drive, and must not be named in --without."
	}
	return mode
}

// howToGetPSEC words the way out, given the reason for which PSEC was passed over.
func howToGetPSEC(reason string) string {
	switch reason {
	case psecAbsent:
		return "Windows 11 24H2 and later close this, once they have update " + psecUpdate + " or a newer one."
	case psecElevated:
		return "To close this, start termjail without admin rights."
	case leftOut:
		return "To close this, take psec out of --without."
	}
	return "The process security environment would close this, but it failed its test here. " +
		"Install the latest update of Windows, and report it with the output of `termjail doctor --work`."
}

// wantsLoopback reports whether the policy lets commands reach the host's loopback, in a jail that
// opens it only as a whole.
func (p *Policy) wantsLoopback() bool {
	return p.Network == NetworkOn || p.WantsGateway || p.AllowLoopback
}

// writable returns the files and folders of the user's that commands can change.
func (p *Policy) writable() []string {
	if p.ReadOnly {
		return slices.Clone(p.Write)
	}
	return slices.Concat(p.Workspace, p.Write)
}
