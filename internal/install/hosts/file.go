package hosts

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/robustio"

	"github.com/termjail/termjail/internal/base/files"
)

// maxConfigSize bounds a host's config, in bytes. Claude Code's can have many megabytes.
const maxConfigSize = 64 << 20

// readConfig returns the content of a host's file, or nil if there is no file.
func readConfig(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > maxConfigSize:
		return nil, errors.New("it is over 64 MiB")
	}
	return robustio.ReadFile(path)
}

// replaceFile writes a file atomically, and makes its folder if need be. An existing file keeps
// its permissions, and a new one gets mode. check is as in [files.WriteOptions].
func replaceFile(path string, content io.Reader, mode fs.FileMode, check func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return files.FillAtomic(path, files.WriteOptions{Sync: true, Check: check}, func(draft *os.File) error {
		if info, err := os.Stat(path); err == nil {
			if err := keepAccess(draft, path, info); err != nil {
				return err
			}
			mode = info.Mode().Perm()
		}
		_, err := io.Copy(draft, content)
		_ = draft.Chmod(mode) // some file systems have no modes
		return err
	})
}
