package explain

import (
	"fmt"
	"net/netip"

	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/jail"
)

// noticeNote words something that the jail itself has reported.
func (e *Explainer) noticeNote(n jail.Notice) string {
	subject := quote.Display(n.Subject)
	switch n.Kind {
	case jail.MovedAside:
		return fmt.Sprintf("The jail moved the new file %s to %s, because %s. %s",
			subject, quote.Display(n.Detail), whyProtected, e.howToUnprotect(n.Subject))
	case jail.Reverted:
		text := "The jail undid a change to " + subject + ", because " + whyProtected + ". "
		if n.Detail != "" { // a deleted file leaves no changed version
			text += "The changed version is at " + quote.Display(n.Detail) + ". "
		}
		return text + e.howToUnprotect(n.Subject)
	case jail.ConfigRefused:
		return fmt.Sprintf(
			"The jail kept these git settings out of %s, because termjail does not know them to be harmless: %s. %s",
			subject, quote.Display(n.Detail), e.howToUnprotect(n.Subject))
	case jail.Hidden:
		return e.newSecretNote(n.Subject)
	case jail.StandInCopied:
		return standInCopiedNote(n.Subject)
	case jail.SecretStaged:
		return secretStagedNote(n.Subject)
	case jail.StandInRefused:
		return standInRefusedNote(n.Subject)
	case jail.Diverged:
		if e.Access(n.Subject) == jail.AccessSecret {
			return editedSecretNote(n.Subject)
		}
		return fmt.Sprintf("Git has another version of %s, but the real file stays, because %s: %s. %s",
			subject, whyProtected, n.Detail, e.howToUnprotect(n.Subject))
	case jail.Switched:
		return "The protected file " + subject + " is now as the user's branch has it, whatever git said."
	case jail.NetworkBlocked:
		// A program may try each address of localhost, and one note serves for all.
		if to, _ := netip.ParseAddrPort(n.Subject); to.Addr().IsLoopback() {
			return fmt.Sprintf("The jail refused a connection to localhost:%d. %s",
				to.Port(), e.howToReachPort(int(to.Port())))
		}
		return "The jail refused a connection to " + subject + ". " + e.howToConnect()
	case jail.DatagramBlocked:
		return e.datagramNote()
	case jail.SocketBlocked:
		return socketNote(n.Subject)
	case jail.WriteBlocked:
		return e.denial(n.Subject, writing)
	case jail.LimitBlocked:
		return "In the jail a process can set only its own resource limits, which its children inherit. Use the " +
			"shell's ulimit, as in `ulimit -n 100`, or start the program with `prlimit --nofile=100 PROGRAM`."
	case jail.SignalBlocked:
		return "The jail refused a signal to process " + subject + ", which is outside it. " + noSetting
	default:
		return ""
	}
}
