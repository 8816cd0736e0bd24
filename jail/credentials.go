package jail

// The guarantee Credentials has no mechanism of its own. It holds if commands can reach neither the user's files,
// nor their agents, nor the memory of the calling program.

import (
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"strconv"

	"github.com/termjail/termjail/jail/internal/probe"
)

// credentialsClaim returns the claim for [Credentials] that follows from the others.
func credentialsClaim(claims map[Guarantee]Verdict, p *Policy) Verdict {
	claim := Verdict{State: Enforced, By: "what holds reads and sockets"}
	for _, base := range []struct {
		guarantee Guarantee
		reached   string
	}{{Reads, "the files of your keys and tokens"}, {Sockets, "your ssh agent or keyring"}} {
		switch v := claims[base.guarantee]; v.State {
		case Open:
			return Verdict{State: Open, By: "commands can reach " + base.reached, Fix: v.Fix}
		case Partial:
			claim = claim.withGaps("the gaps of " + string(base.guarantee) + " may lead to " + base.reached)
			claim.Fix = v.Fix
		}
	}
	if secrets := claims[Secrets]; len(p.Placeholders) > 0 && secrets.State != Enforced {
		claim = claim.withGaps("a value of --credential that stands in .env is hidden only as well as secrets are")
		claim.Fix = "Give termjail the value as a variable, and take it out of .env."
	}
	return claim
}

func tryCredentials(ctx context.Context, s *scratchJail) error {
	if err := errors.Join(tryReads(ctx, s), trySockets(ctx, s)); err != nil {
		return err
	}
	// With namespaces, this process has no entry in the jail's /proc.
	_, sharesProcesses := s.jail.backend.missing()[Namespaces]
	if runtime.GOOS != "linux" || !sharesProcesses {
		return nil
	}
	succeeded, err := s.attempt(ctx, probe.Read.On("/proc/"+strconv.Itoa(os.Getpid())+"/environ"))
	if slices.Contains(succeeded, true) {
		return errors.New("a command could read termjail's own variables")
	}
	return err
}
