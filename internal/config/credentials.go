package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/network/credential/remote"
	"github.com/termjail/termjail/internal/network/credential/token"
	"github.com/termjail/termjail/internal/network/proxy"
)

func (l *loader) addGitRemote(v value) error {
	r, err := remote.Parse(strings.TrimSpace(v.text))
	if err == nil {
		l.Credentials.Git.Remotes = appendNew(l.Credentials.Git.Remotes, r)
	}
	return err
}

func (l *loader) addGitPush(v value) error {
	p, err := remote.ParsePush(strings.TrimSpace(v.text))
	if err == nil {
		l.Credentials.Git.Pushes = appendNew(l.Credentials.Git.Pushes, p)
	}
	return err
}

// addCredential also allows the host, as --allow-domain would.
func (l *loader) addCredential(v value) error {
	t, err := token.Parse(v.text)
	if err == nil {
		l.Credentials.Tokens = appendNew(l.Credentials.Tokens, t)
		l.Gateway.Rules = appendNew(l.Gateway.Rules, proxy.TrustedRule(t.Target))
	}
	return err
}

// addPlaceholders gives commands the placeholder of each token, in their variables and in stand-ins.
func (l *loader) addPlaceholders() error {
	for _, t := range l.Credentials.Tokens {
		passesIt := func(entry string) bool { return strings.HasPrefix(entry, t.Name+"=") }
		if slices.ContainsFunc(l.policy.Env, passesIt) {
			return fmt.Errorf("--env gives commands the value of %s, which --credential is to keep from them; "+
				"leave it out of --env", t.Name)
		}
	}
	l.policy.Placeholders = l.Credentials.Placeholders()
	return nil
}

// gitValues returns a value of --git-remote or --git-push in the one spelling in which it is stored.
func gitValues(v value) ([]string, error) {
	var l loader
	if err := v.setting.set(&l, v); err != nil {
		return nil, err
	}
	if git := l.Credentials.Git; len(git.Pushes) > 0 {
		return []string{git.Pushes[0].String()}, nil
	}
	return []string{l.Credentials.Git.Remotes[0].String()}, nil
}
