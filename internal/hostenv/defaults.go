package hostenv

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/termjail/termjail/jail"
)

// defaultsFolder, in the state folder, holds settings files that commands can read and cannot change.
// Variables point each tool to its file. The files cannot go in the private home, where a command may
// have put links.
const defaultsFolder = "defaults"

// These are the files in defaultsFolder, apart from git's and npm's files and the copies of certificates.
const (
	editorName     = "editor"
	miseConfigName = "mise.toml"
)

// editorScript is the editor of commands on Unix. With a terminal it opens a real one. Without, it
// accepts the message that git has prepared for a merge or a rebase, and otherwise fails with advice.
const editorScript = `if [ -t 0 ] && [ -t 1 ]; then
	for editor in nano vi; do
		command -v $editor >/dev/null && exec $editor "$@"
	done
fi
case ${1##*/} in
MERGE_MSG | COMMIT_EDITMSG)
	while read -r line; do
		case $line in
		*'--- >8 ---'*) break ;;
		'' | '#'*) ;;
		*)
			echo "termjail: no editor was opened, so git's prepared message is used" >&2
			exit 0
			;;
		esac
	done <"$1"
	;;
esac
echo 'termjail: there is no tty, so no editor can open; ` +
	`give the text as an argument (as in git commit -m) or in a file' >&2
exit 1
`

// addDefaults writes the files of defaultsFolder, and lets commands read it.
func (b *builder) addDefaults(npm npmSettings) error {
	p := b.policy
	err := errors.Join(
		writeDefault(p, editorName, editorScript),
		writeDefault(p, npmrcName(p.Network), npm.asNpmrc(p.Network)),
		writeDefault(p, miseConfigName, b.miseConfig()),
	)
	if err != nil {
		return fmt.Errorf("writing in the state folder: %w", err)
	}
	p.System = append(p.System, filepath.Join(p.StateDir, defaultsFolder))
	return nil
}

// defaultPath returns the absolute path of a file in defaultsFolder.
func defaultPath(p *jail.Policy, name string) string {
	return filepath.Join(p.StateDir, defaultsFolder, name)
}

// writeDefault creates or replaces a file in defaultsFolder.
func writeDefault(p *jail.Policy, name, content string) error {
	return updateFile(p.StateDir, filepath.Join(defaultsFolder, name), content)
}
