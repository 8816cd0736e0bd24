package files

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/rogpeppe/go-internal/robustio"
)

// DraftPrefix starts the name of a draft: a file, a link or a folder that is still being made.
// A crash can leave one behind.
const DraftPrefix = ".termjail-"

// WriteOptions are the choices of [WriteAtomic] and [FillAtomic].
type WriteOptions struct {
	// Root, if set, is the folder that the name starts from. No link leads out of it.
	Root *os.Root
	// Sync waits until the content is on the disk, so that a power cut leaves the old content or the
	// new.
	Sync bool
	// Check, if set, is called before each attempt to replace the file, so it may run more than once.
	// An error from it keeps the old file.
	Check func() error
}

// WriteAtomic creates or replaces a file, so that a reader finds either the old content or the new.
// The file is private to its owner. After an error the old file is unchanged.
func WriteAtomic(name string, data []byte, opts WriteOptions) error {
	return FillAtomic(name, opts, func(draft *os.File) error {
		_, err := draft.Write(data)
		return err
	})
}

// FillAtomic is like [WriteAtomic], but fill writes the content to a draft, and may change its mode.
func FillAtomic(name string, opts WriteOptions, fill func(draft *os.File) error) error {
	open, rename, remove := os.OpenFile, os.Rename, os.Remove
	if opts.Root != nil {
		open, rename, remove = opts.Root.OpenFile, opts.Root.Rename, opts.Root.Remove
	}

	draftName := filepath.Join(filepath.Dir(name), DraftPrefix+rand.Text())
	draft, err := open(draftName, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	err = fill(draft)
	if err == nil && opts.Sync {
		err = draft.Sync()
	}
	err = errors.Join(err, draft.Close())
	if err == nil {
		err = renameWhenFree(func() error { return rename(draftName, name) }, opts.Check)
	}
	if err != nil {
		_ = remove(draftName) // the first error is the one to report
	}
	return err
}

// renameWhenFree calls rename, and repeats that for about two seconds while Windows refuses it because a virus
// scanner or another reader has one of the files open. check, if not nil, has to pass before each attempt.
func renameWhenFree(rename, check func() error) error {
	for pause := time.Millisecond; ; pause *= 2 {
		if check != nil {
			if err := check(); err != nil {
				return err
			}
		}
		if err := rename(); !robustio.IsEphemeralError(err) || pause > 2*time.Second {
			return err
		}
		time.Sleep(pause)
	}
}
