package workspace

import (
	"bytes"
	"os"
	"path/filepath"

	"github.com/termjail/termjail/internal/base/blank"
	"github.com/termjail/termjail/internal/base/dotenv"
	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitfs"
	"github.com/termjail/termjail/internal/base/paths"
)

// templateTexts returns the values in the templates that lie beside a secret file with this content.
func templateTexts(secret location, content []byte) map[string]bool {
	base := filepath.Base(secret.path)
	if !dotenv.IsName(base) || secret.path == secret.root {
		return nil
	}
	folder := secret.at(filepath.Dir(secret.path))
	texts := map[string]bool{}
	for _, ending := range dotenv.TemplateSuffixes {
		for _, name := range []string{base + ending, ".env" + ending} {
			template := readStart(folder.child(name))
			if len(template) == 0 || !isPublished(folder, template, content) {
				continue
			}
			for _, v := range blank.ValuesOf(base, template) {
				texts[v.Text] = true
			}
		}
	}
	return texts
}

// isPublished reports whether a template in a folder is the project's own, and so was not made from the
// secret file by a command. In a repository, git must have it. Elsewhere it must be no plain copy.
func isPublished(folder location, template, secret []byte) bool {
	open := gitfs.Opener(func(slashed string) (*os.File, error) {
		path := gitfs.Native(slashed)
		if !paths.Within(path, folder.root) {
			return nil, os.ErrPermission
		}
		return folder.at(path).open(files.Reading)
	})
	for top := folder.path; ; top = filepath.Dir(top) {
		if paths.Taken(filepath.Join(top, ".git")) {
			return gitfs.Open(open, open.GitFolder(gitfs.Slashed(top))).HasBlob(template)
		}
		if len(top) <= len(folder.root) {
			return !bytes.Equal(template, secret)
		}
	}
}
