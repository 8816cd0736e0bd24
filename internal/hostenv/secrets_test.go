package hostenv

import (
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/jail"
)

// TestNoDefaultExceptionBeatsTheUsersGlob checks that what the user hides is secret whatever it holds.
func TestNoDefaultExceptionBeatsTheUsersGlob(t *testing.T) {
	compile := func(p jail.Patterns) *classify.Patterns {
		patterns, err := classify.Compile(p.Match, p.Except)
		if err != nil {
			t.Fatal(err)
		}
		return patterns
	}
	for glob, path := range map[string]string{
		".env.example": ".env.example", "*.SAMPLE": "a/.env.sample", ".env.prod*": ".env.prod.example",
		"private/*": "private/.env.dist", ".env*": ".env/", ".envs/": ".envs/", "{a/.env.sample,b/c}": "a/.env.sample",
		"*.pem": "ca.pem", "talk.key": "talk.key/",
	} {
		name, isDir := strings.CutSuffix(path, "/")
		plain := jail.Policy{Secret: jail.Patterns{Match: []string{"*.db"}}}
		addDefaultSecrets(&plain)
		if compile(plain.Secret).Match(name, isDir) && !compile(plain.SecretByContent).Match(name, isDir) {
			t.Errorf("%s is secret by its name alone, without %s", path, glob)
		}
		hiding := jail.Policy{Secret: jail.Patterns{Match: []string{glob}}}
		addDefaultSecrets(&hiding)
		if !compile(hiding.Secret).Match(name, isDir) || compile(hiding.SecretByContent).Match(name, isDir) {
			t.Errorf("%s does not hide %s", glob, path)
		}
	}
}
