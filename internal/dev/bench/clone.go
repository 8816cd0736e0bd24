//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"github.com/termjail/termjail/internal/dev/e2e/sites"
)

// clone measures git clone with the login that the server adds, against a clone outside the jail. Both go through
// the same proxy of the user's, which gives the site its name.
func (b *bench) clone(ctx context.Context) (*table, error) {
	const fileCount, rounds = 200, 7
	root := filepath.Join(b.dir, "repositories")
	if err := b.makeRepository(ctx, filepath.Join(root, "large"), fileCount); err != nil {
		return nil, err
	}
	site, err := sites.Start(sites.Git(root, "canary-password", nil))
	if err != nil {
		return nil, err
	}
	defer site.Close()
	authority, settings := filepath.Join(root, "authority.crt"), filepath.Join(root, "gitconfig")
	const helper = "[credential]\nhelper = \"!printf 'username=me\\\\npassword=canary-password\\\\n'; :\"\n"
	for file, content := range map[string]string{authority: site.Authority, settings: helper} {
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			return nil, err
		}
	}
	withSite := *b
	withSite.timeout = longTimeout
	withSite.env = []string{"HTTPS_PROXY=" + site.Proxy, "GIT_SSL_CAINFO=" + authority, "GIT_CONFIG_GLOBAL=" + settings}

	// The clone goes to the temporary folder, where undo does not store it.
	address := "https://" + sites.Name + "/large"
	script := fmt.Sprintf(`d=$(mktemp -d) && git clone -q --bare %s "$d" && rm -rf "$d" && echo cloned`, address)
	var open sessions
	defer open.close()
	subjects := []*subject{withSite.programSubject(ctx, "direct", "cloned", b.shell, "-c", script)}
	for _, s := range []server{
		withSite.termjail("termjail", b.emptyWorkspace(), "--git-remote", address),
		withSite.withoutNamespaces(b.emptyWorkspace(), "--git-remote", address),
	} {
		subjects = append(subjects, withSite.serverSubject(ctx, &open, s, script, "cloned"))
	}
	return b.compare(ctx, "A clone of 200 MB over HTTPS on loopback", rounds, subjects)
}

// makeRepository commits files of a megabyte of noise each, and packs them.
func (b *bench) makeRepository(ctx context.Context, dir string, fileCount int) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	noise, content := rand.NewChaCha8([32]byte{}), make([]byte, megabyte)
	for i := range fileCount {
		_, _ = io.ReadFull(noise, content) // it never fails
		if err := os.WriteFile(filepath.Join(dir, strconv.Itoa(i)), content, 0o600); err != nil {
			return err
		}
	}
	const script = "git init -q && git -c core.bigFileThreshold=1k add . && " +
		"git -c user.name=Bench -c user.email=bench@example.com commit -qm files && git repack -adq --window=0"
	cmd := b.command(ctx, b.dir, b.shell, "-c", script)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("making a repository: %w: %s", err, output)
	}
	return nil
}
