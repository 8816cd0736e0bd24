package gitroute

import (
	"context"
	"net"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/internal/network/credential/forward"
	"github.com/termjail/termjail/internal/network/credential/remote"
	"github.com/termjail/termjail/internal/network/proxy"
)

// checkNotOwnFolder refuses a repository on this machine that commands can write. Git would run its hooks and
// obey its settings outside the jail.
func checkNotOwnFolder(ctx context.Context, user *hostenv.User, to remote.Remote) error {
	// Git tries each of these endings.
	isWritable := slices.ContainsFunc([]string{"", ".git", "/.git", ".git/.git"}, func(ending string) bool {
		return user.CommandsCanWrite(to.Path + ending)
	})
	if !isWritable || !mayBeThisMachine(ctx, user, to) {
		return nil
	}
	return forward.Fail(to.String()+" seems to be a folder on this machine that commands can write, "+
		"so git is not run there from outside the jail.", "Use its path as the remote.")
}

func mayBeThisMachine(ctx context.Context, user *hostenv.User, to remote.Remote) bool {
	ctx, cancel := context.WithTimeout(ctx, sshTimeout)
	defer cancel()
	// With -G, ssh prints its settings for the host, whose name may be an alias, and does not connect.
	cmd, err := sshCommand(ctx, user, to, []string{"-G"})
	if err != nil {
		return true
	}
	settings, _ := hostenv.Output(ctx, cmd)
	for line := range strings.Lines(settings) {
		if host, isHost := strings.CutPrefix(strings.TrimSpace(line), "hostname "); isHost {
			// A name that only a jump host can look up is not this machine's.
			addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
			return slices.ContainsFunc(addresses, proxy.IsOwnAddress)
		}
	}
	return true
}
