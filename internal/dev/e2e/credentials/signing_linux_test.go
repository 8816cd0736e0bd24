package credentials

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

const commitAndTag = "git commit -qm one --allow-empty && git tag -a v1 -m first && git verify-commit HEAD"

// useSSHKey has the user's git sign with a new key, and returns its path.
func useSSHKey(w *harness.World) string {
	w.Need("git")
	key := makeKey(w, "signing")
	signers := w.Write(filepath.Join(w.Home, "signers"), "test@example.com "+w.Read(key+".pub"))
	w.MustOutside(`set -e; git init -q; git config --global gpg.format ssh
		git config --global user.signingKey '~/.ssh/signing'
		git config --global gpg.ssh.allowedSignersFile ` + signers)
	return key
}

func TestSigningWithSSH(t *testing.T) {
	eachModeAsOwnUser(t, func(t *testing.T, w *harness.World) {
		useSSHKey(w)
		s := serve(t, w, "--sign-commits")
		mustRun(t, s, commitAndTag+" && git commit -q --amend --allow-empty -S -m two")
		w.MustOutside("git verify-commit HEAD && git verify-tag v1")
		expectLogged(t, w, `credential="signing" service="tag"`, `outcome="ok"`)
		expectOneNote(t, s, "git -c gpg.format=ssh commit -q --allow-empty -m three", "leave out any of your own")
	})
}

func TestSigningExplainsALockedKeyAndUsesTheAgent(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	key := useSSHKey(w)
	startAgent(t, w)
	open := lock(w, key)
	s := serve(t, w, "--sign-commits")
	const commit = "git commit -qm one --allow-empty && git verify-commit HEAD"
	expectOneNote(t, s, commit, "Signing with the user's key has failed", "ssh-add")
	w.MustOutside("ssh-add -q " + open)
	for _, setting := range []string{key + ".pub", "key::" + strings.TrimSpace(w.Read(key+".pub"))} {
		w.MustOutside("git config --global user.signingKey " + harness.Quote(setting))
		mustRun(t, s, commit)
	}
	expectRefused(t, s, "git tag v1", "git tag -m")
	mustRun(t, s, "git tag --no-sign v1")
}

func TestSigningWithGPG(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("git", "gpg")
	t.Cleanup(func() { w.Outside("gpgconf --kill all") })
	makeGPGKey := func(address, passphrase string) {
		w.MustOutside("gpg -q --batch --pinentry-mode loopback --passphrase '" + passphrase + "' --s2k-count 1024 " +
			"--quick-generate-key " + address + " ed25519 sign")
	}
	// This address contains that of the user.
	makeGPGKey("latest@example.com", "")
	makeGPGKey("test@example.com", "")
	w.MustOutside("git init -q")
	s := serve(t, w, "--sign-commits")
	mustRun(t, s, commitAndTag+" && git verify-tag v1")
	w.MustOutside("git verify-commit HEAD && git verify-tag v1")
	// A file of the user's settings that commands can write does not choose the key.
	w.MustOutside("git config --global include.path " + w.Write("dotfiles/git", "[user]\nemail = latest@example.com\n"))
	mustRun(t, s, "git commit -qm two --allow-empty")
	if signer := w.MustOutside("git log -1 --format=%GS"); signer != "test@example.com\n" {
		t.Errorf("the commit is signed by %s", signer)
	}

	link := w.Symlink(w.Write("dotfiles/gpg", ""), filepath.Join(w.Home, ".gnupg", "gpg.conf"))
	expectOneNote(t, s, "git commit -m two --allow-empty", "gpg.conf, which commands can write")
	w.MustOutside("git commit -q -Stest@example.com -m two --allow-empty && rm " + link)

	makeGPGKey("locked@example.com", "passphrase")
	w.MustOutside("gpgconf --reload gpg-agent && git config --global user.signingKey locked@example.com")
	expectRefused(t, s, "git commit -m two --allow-empty", "Signing with the user's key has failed", "unlock")
}

func TestGuardOnlyCommitsAndTagsAreSigned(t *testing.T) {
	eachModeAsOwnUser(t, func(t *testing.T, w *harness.World) {
		key := useSSHKey(w)
		w.MustOutside("git commit -qm one --allow-empty")
		const sign = ` | "$(git config gpg.program)" --status-fd=2 -bsau any`
		s := serve(t, w, "--sign-commits")
		if r := mustRun(t, s, "git cat-file commit HEAD"+sign); !strings.Contains(r.Stdout, "SSH SIGNATURE") {
			t.Errorf("a commit is not signed: %v", r)
		}
		for _, content := range []string{
			"echo I owe you",
			`printf 'certificate version 0.1\npusher A <a@example.com> 1 +0000\n\n'`,
			"(echo I owe you; git cat-file commit HEAD)",
			"(git cat-file commit HEAD; head -c 2000000 /dev/zero)",
		} {
			if r := expectRefused(t, s, content+sign, "signs only git's commits and tags"); r.Stdout != "" {
				t.Errorf("%s is signed: %v", content, r)
			}
			w.MustOutside(content + " | ssh-keygen -Y sign -n git -f " + key)
		}
		expectLogged(t, w, `credential="signing"`, `outcome="blocked"`)

		// A grant for a repository gives commands the same way to the server, and no signature.
		unsigned := w.Serve("--git-remote", "git@example.test:app.git")
		r := unsigned.Run("git cat-file commit HEAD | " + w.Binary + " --status-fd=2 -bsau any")
		if r.OK() || r.Stdout != "" {
			t.Errorf("a commit is signed without the flag: %v", r)
		}
	})
}
