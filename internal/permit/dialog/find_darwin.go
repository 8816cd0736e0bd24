package dialog

import (
	"context"
	"errors"
	"os"
)

func find(isTrusted func(string) bool) showFunc {
	const path = "/usr/bin/osascript"
	canRun := func() bool { return isTrusted(path) && isTrusted(shell) }
	// Over ssh, the screen is not the one at which the user sits.
	if os.Getenv("SSH_CONNECTION") != "" || !canRun() {
		return nil
	}
	return func(ctx context.Context, q Question) (Choice, error) {
		if !canRun() {
			return Dismissed, errors.New("commands can write " + path)
		}
		return osascript.run(ctx, path, []string{"LANG=en_US.UTF-8"}, q)
	}
}
