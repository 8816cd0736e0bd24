package gitfs

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/gitconfig"
)

// RunsNothing reports whether a file of a git folder is known to make git run no program beyond
// those of its trusted version, which may be empty. name is its path in that folder, with slashes.
func RunsNothing(name string, content, trusted []byte) bool {
	switch name {
	case "config", "config.worktree":
		return differsHarmlessly(content, trusted)
	case "commondir":
		return Pointer(content) == "../.."
	case "rebase-merge/git-rebase-todo":
		return bytes.Equal(ConfineExec(content, trusted), content)
	case "rebase-merge/strategy":
		return !ForeignStrategy(content)
	case "sequencer/opts":
		return !ForeignOptions(content)
	}
	folder, rest, isDeeper := strings.Cut(name, "/")
	switch {
	case !isDeeper:
		return oneOf(name, "gitdir locked MERGE_MODE MERGE_RR AUTO_MERGE") ||
			oneOf(name, "BISECT_LOG BISECT_START BISECT_TERMS BISECT_NAMES")
	case folder == "info":
		return oneOf(rest, "exclude attributes sparse-checkout refs")
	case folder == "hooks":
		return path.Ext(rest) == ".sample"
	}
	return oneOf(folder, "rebase-apply rebase-merge rr-cache sequencer") && isPlainlySpelled(rest)
}

// isPlainlySpelled reports whether a path is spelled as git spells those in its state folders.
// Some file systems would take another spelling, such as "STRATEGY" or "strategy.", for the name
// of a file that does run something.
func isPlainlySpelled(name string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyz0123456789-_./"
	hasOthers := strings.ContainsFunc(name, func(r rune) bool { return !strings.ContainsRune(plain, r) })
	return !hasOthers && !strings.HasSuffix(name, ".")
}

// differsHarmlessly reports whether two configs differ only in settings that are [Harmless].
func differsHarmlessly(content, trusted []byte) bool {
	before, beforeErr := gitconfig.Parse(trusted)
	after, afterErr := gitconfig.Parse(content)
	if beforeErr != nil || afterErr != nil {
		return false
	}
	_, refused := gitconfig.Diff(before, after).Filter(Harmless)
	return len(refused) == 0
}

// ForeignStrategy reports whether the file rebase-merge/strategy names a merge strategy other than
// git's own. Git runs any other as a program.
func ForeignStrategy(text []byte) bool { return isForeignStrategy(trimLineEnd(text)) }

// ForeignOptions is like [ForeignStrategy] for the file sequencer/opts. It is also true for one
// that cannot be parsed.
func ForeignOptions(text []byte) bool {
	options, err := gitconfig.Parse(text)
	if err != nil {
		return true
	}
	return slices.ContainsFunc(options.Entries, func(e gitconfig.Entry) bool {
		return e.Name == "strategy" && isForeignStrategy(e.Value)
	})
}

func isForeignStrategy(name string) bool {
	return name != "" && !oneOf(name, "ort recursive resolve octopus ours subtree")
}
