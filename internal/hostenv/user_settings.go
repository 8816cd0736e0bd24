package hostenv

// The user's ssh and gpg read settings of their own, which can name programs to run. In a workspace of dotfiles,
// commands can write those settings. This file finds that out before such a program is started outside the jail.

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
)

// sshProgramKeywords name a program or a library. See ssh_config(5).
var sshProgramKeywords = []string{
	"proxycommand", "knownhostscommand", "match", "pkcs11provider", "securitykeyprovider", "xauthlocation",
}

// CheckSSHSettings returns an error if commands can write the user's ssh config, a file that it includes, or a
// program that it names, for whichever host.
func (u *User) CheckSSHSettings() error {
	return u.checkSSHConfig(u.account.inHome(".ssh/config"), map[string]bool{})
}

func (u *User) checkSSHConfig(file string, checked map[string]bool) (err error) {
	if checked[file] {
		return nil
	}
	checked[file] = true
	if u.account.isExposed(file) {
		return writableSettingError(file)
	}
	content, _ := readSmall(file)
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\r\n=\"", r) }
	for line := range strings.Lines(strings.ReplaceAll(content, "%d", "~")) {
		words := strings.FieldsFunc(line, isSeparator)
		switch {
		case len(words) == 0:
		case slices.Contains(sshProgramKeywords, strings.ToLower(words[0])):
			err = errors.Join(err, u.checkScript(line))
		case strings.EqualFold(words[0], "include"):
			for _, pattern := range words[1:] {
				pattern = paths.From(u.account.inHome(".ssh"), u.account.expandHome(pattern))
				// The pattern itself stands for the files that a command could still make.
				matches, _ := filepath.Glob(pattern)
				for _, included := range append(matches, pattern) {
					err = errors.Join(err, u.checkSSHConfig(included, checked))
				}
			}
		}
	}
	return err
}

// CheckGPGSettings returns an error if commands can write the settings of gpg or of its agent.
func (u *User) CheckGPGSettings() error {
	for _, name := range []string{"gpg.conf", "gpgsm.conf", "gpg-agent.conf", "common.conf", "scdaemon.conf"} {
		if file := filepath.Join(u.account.folder("GNUPGHOME", ".gnupg"), name); u.account.isExposed(file) {
			return writableSettingError(file)
		}
	}
	return nil
}

func writableSettingError(path string) error {
	return fmt.Errorf("their settings would run or read %s, which commands can write", path)
}
