// Package signing signs commits and tags for git in the jail, with the user's key, which stays outside.
//
// Git in the jail always takes the stub for gpg. It stores whatever signature that returns, so the kind of key
// is decided here alone, by the user's global git settings.
package signing

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/internal/network/credential/forward"
	"github.com/termjail/termjail/internal/network/credential/stub"
)

// timeout is how long a signature may take. It leaves a person time to touch a hardware key.
const timeout = 10 * time.Second

// created is the line by which git knows that gpg has signed.
const created = "\n[GNUPG:] SIG_CREATED \n"

// Sign answers a call of the stub for gpg. It ignores the key that the call names.
func Sign(ctx context.Context, outside *forward.Outside, call stub.Call) (status byte) {
	signature, err := signObject(ctx, outside, call.Stdin)
	if err != nil {
		fmt.Fprintln(call.Stderr, outside.Report(err))
		return 1
	}
	fmt.Fprint(call.Stdout, signature)
	fmt.Fprint(call.Stderr, created)
	return 0
}

// ShowPublicKey answers a call of the stub that is about to check a signature of gpg.
func ShowPublicKey(ctx context.Context, outside *forward.Outside, call stub.Call) (status byte) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	user, err := outside.User(ctx)
	if err != nil {
		return 1
	}
	key := gpgKey(user)
	cmd, err := user.Command(ctx, "gpg", "--batch", "--export-options=export-minimal", "--export", "--", key)
	if err != nil || key == "" || user.CheckGPGSettings() != nil {
		return 1
	}
	cmd.Stdout = call.Stdout
	if cmd.Run() != nil {
		return 1
	}
	return 0
}

func gpgKey(user *hostenv.User) string {
	key, email := user.GitSetting("user.signingkey"), user.GitSetting("user.email")
	if key == "" && email != "" {
		// Without the brackets, gpg takes the first key whose address merely contains this one.
		return "<" + email + ">"
	}
	return key
}

func signObject(ctx context.Context, outside *forward.Outside, input io.Reader) (string, error) {
	content, err := io.ReadAll(io.LimitReader(input, maxObjectBytes+1))
	if err != nil {
		return "", err
	}
	digest := fmt.Sprintf("%x", sha256.Sum256(content))
	use := forward.Use{Credential: "signing", Service: typeOf(content), Object: digest}
	var verdict error
	if use.Service == "" {
		verdict = forward.Fail("The user's key signs only git's commits and tags, of up to 1 MiB.")
	}
	if err := outside.Record(use, verdict); err != nil {
		return "", err
	}
	user, err := outside.User(ctx)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	signature, err := sign(ctx, user, content)
	if err != nil {
		return "", forward.Fail(fmt.Sprintf("Signing with the user's key has failed: %v.", err),
			"If the key is locked, ask the user to unlock it, with ssh-add or by signing something in a terminal of "+
				"their own. Only their global git settings say which key is used.")
	}
	return signature, nil
}

// sign runs the program that git would, as "gpg.format" in git-config(1) describes.
func sign(ctx context.Context, user *hostenv.User, content []byte) (string, error) {
	switch format := cmp.Or(user.GitSetting("gpg.format"), "openpgp"); format {
	case "ssh":
		return signWithSSH(ctx, user, content)
	case "openpgp":
		program := cmp.Or(user.GitSetting("gpg.openpgp.program"), user.GitSetting("gpg.program"), "gpg")
		return signWithGPG(ctx, user, program, content)
	case "x509":
		return signWithGPG(ctx, user, cmp.Or(user.GitSetting("gpg.x509.program"), "gpgsm"), content)
	default:
		return "", fmt.Errorf("gpg.format is %q, which git does not know", format)
	}
}

func signWithGPG(ctx context.Context, user *hostenv.User, program string, content []byte) (string, error) {
	key := gpgKey(user)
	if key == "" {
		return "", errors.New("neither user.signingkey nor user.email is set")
	}
	if err := user.CheckGPGSettings(); err != nil {
		return "", err
	}
	args := []string{"--status-fd=2", "-bsau", key}
	// Other programs that stand in for gpg take only git's arguments.
	if strings.HasPrefix(strings.ToLower(filepath.Base(program)), "gpg") {
		args = append([]string{"--batch", "--pinentry-mode=error"}, args...)
	}
	cmd, err := user.Command(ctx, program, args...)
	if err != nil {
		return "", err
	}
	cmd.Stdin = bytes.NewReader(content)
	return checkSignature(hostenv.Output(ctx, cmd))
}

func signWithSSH(ctx context.Context, user *hostenv.User, content []byte) (string, error) {
	key, err := sshKey(ctx, user, user.GitSetting("user.signingkey"))
	if err != nil {
		return "", err
	}
	// Programs that stand in for ssh-keygen take files, as git gives them.
	dir, err := user.PrivateFolder("signing-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }() // it holds no secret
	object := filepath.Join(dir, "object")
	err = os.WriteFile(object, content, 0o600)
	args := []string{"-Y", "sign", "-n", "git", "-f"}
	if public, isLiteral := strings.CutPrefix(key, "key::"); isLiteral {
		file := filepath.Join(dir, "key.pub")
		err = errors.Join(err, os.WriteFile(file, []byte(public+"\n"), 0o600))
		args = append(args, file, "-U", object)
	} else {
		args = append(args, key, object)
	}
	if err != nil {
		return "", err
	}
	cmd, err := user.Command(ctx, cmp.Or(user.GitSetting("gpg.ssh.program"), "ssh-keygen"), args...)
	if err != nil {
		return "", err
	}
	if _, err := hostenv.Output(ctx, cmd); err != nil {
		return "", err
	}
	signature, err := os.ReadFile(object + ".sig")
	return checkSignature(string(signature), err)
}

// sshKey returns the path of the key's file, or "key::" and a public key that the user's agent has.
func sshKey(ctx context.Context, user *hostenv.User, setting string) (string, error) {
	if script := user.GitSetting("gpg.ssh.defaultkeycommand"); setting == "" && script != "" {
		cmd, err := user.Script(ctx, script)
		if err != nil {
			return "", err
		}
		keys, err := hostenv.Output(ctx, cmd)
		first, _, _ := strings.Cut(keys, "\n")
		return "key::" + strings.TrimPrefix(first, "key::"), err
	}
	switch {
	case setting == "":
		return "", errors.New("user.signingkey is not set")
	case strings.HasPrefix(setting, "ssh-"):
		return "key::" + setting, nil
	case strings.HasPrefix(setting, "key::"):
		return setting, nil
	}
	return user.TrustedFile(setting)
}

func checkSignature(output string, err error) (string, error) {
	if err == nil && !strings.HasPrefix(output, "-----BEGIN ") {
		return "", errors.New("the signing program gave no signature")
	}
	return output, err
}
