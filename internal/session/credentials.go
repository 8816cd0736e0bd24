package session

import (
	"context"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/internal/network/credential"
	"github.com/termjail/termjail/internal/network/credential/remote"
	"github.com/termjail/termjail/internal/network/gateway"
	"github.com/termjail/termjail/jail"
)

// maxLikelyRemotes bounds the repositories that are looked for in a command and its folder.
const maxLikelyRemotes = 20

func (s *Session) credentials() gateway.Credentials {
	return gateway.Credentials{
		Settings: func() credential.Settings { return s.Config().Credentials },
		Blank:    s.Blank,
		Ask: func(need remote.Need) {
			if s.AskForGit != nil {
				s.AskForGit(need)
			}
		},
	}
}

// addCredentials lets a command use the credentials that the user has given. If that fails, as on a full disk,
// the command runs without them.
func (j *Jail) addCredentials(
	ctx context.Context, l *Launch, cmd *jail.Cmd, settings credential.Settings, rewrites hostenv.GitRewrites,
) (notes []string) {
	env, err := j.Gateway.CredentialVariables(ctx, credential.Command{
		Settings: settings, Proxy: j.ProxyAddress(), Env: slices.Concat(j.Policy.Env, cmd.Env),
		Remotes: likelyRemotes(l, rewrites), Rewrites: rewrites,
	})
	if err != nil {
		notes = append(notes, explain.CredentialsFail(err))
	}
	cmd.Env = slices.Concat(cmd.Env, j.Policy.Placeholders, env)
	if !settings.IsEmpty() && !j.CanUseCredentials() && j.told.IsNew("no credentials") {
		notes = append(notes, explain.NoWayToCredentials())
	}
	return notes
}

// CanUseCredentials reports whether commands can reach the part of the server that has the user's credentials.
func (j *Jail) CanUseCredentials() bool { return j.HasGateway() || j.Policy.Network == jail.NetworkOn }

// likelyRemotes returns the remotes of a command's folder, which any script may use, and the repositories that it
// names if it runs git. They come from what commands can write, and grant nothing.
func likelyRemotes(l *Launch, rewrites hostenv.GitRewrites) (remotes []remote.Remote) {
	words := strings.FieldsFunc(l.shown, func(r rune) bool { return strings.ContainsRune(" \t\r\n;&|()'\"", r) })
	if !slices.Contains(words, "git") {
		words = nil
	}
	addresses := hostenv.RepositoryAround(paths.Real(l.dir)).Addresses()
	for _, address := range append(addresses, words...) {
		for _, spelling := range slices.Compact([]string{address, rewrites.Apply(address, false)}) {
			if r, err := remote.Parse(spelling); err == nil && !r.IsSSH() && len(remotes) < maxLikelyRemotes {
				remotes = append(remotes, r)
			}
		}
	}
	return remotes
}
