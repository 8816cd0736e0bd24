package hostenv

import (
	"bytes"
	"path/filepath"
	"regexp"

	"github.com/termjail/termjail/internal/base/paths"
)

const preCommitPlace = ".cache/pre-commit"

// addPreCommit lets commands run the hooks that the user's pre-commit has installed. Its folder cannot be
// shared as a cache, since it also keeps the unstaged changes of all the user's repositories. So commands
// get a copy of its database, and can read the clones that the database names by their absolute paths.
func (b *builder) addPreCommit() {
	p := b.policy
	folder := paths.Real(b.locate(preCommitPlace))
	database := filepath.Join(folder, "db.db")
	var content string
	if b.isTrusted(b.locate(preCommitPlace)) && b.isTrusted(database) && !b.touchesHidden(folder) {
		content, _ = readSmall(database)
	}
	if len(content) == maxSmallFile {
		content = "" // a part of a database is worse than none
	}
	b.copyToHome(preCommitPlace+"/db.db", blankUserInfo(content))
	if content == "" {
		return
	}
	for _, clone := range globIn(folder, "repo*") {
		if b.grant(&p.System, clone) {
			// The address of a remote may have a password in it.
			p.Deny = append(p.Deny, filepath.Join(clone, ".git"))
		}
	}
}

// blankUserInfo overwrites the user name and password of each web address in a binary file. Every byte
// keeps its offset.
func blankUserInfo(content string) string {
	data := []byte(content)
	for _, match := range regexp.MustCompile(`https?://([!-.0-~]+)@`).FindAllSubmatchIndex(data, -1) {
		userInfo := data[match[2]:match[3]]
		copy(userInfo, bytes.Repeat([]byte("x"), len(userInfo)))
	}
	return string(data)
}
