package undo

import (
	"context"
	"io/fs"
)

// Versions is one file before and after some steps.
type Versions struct {
	// Path is the file's real path.
	Path string
	// Before and After are nil where no file or link lay at the path.
	Before, After *Version
	// IsSecret says that the file is or was a secret one. Neither version has its content then.
	IsSecret bool
}

// A Version is a file or a link at one moment.
type Version struct {
	Mode fs.FileMode
	Size int64
	// Content is the file's bytes or the link's target. It counts only with HasContent, which is false for
	// a file that is secret, too large or not stored.
	Content    []byte
	HasContent bool
}

// Versions returns the file with this key as it was before and after the steps that [Options.ID] or
// [Options.Since] selects. It reads no version of more than maxSize bytes, and none of a secret file.
func (j *Journal) Versions(ctx context.Context, o Options, key string, maxSize int64) (v Versions, _ error) {
	err := j.browseSelection(ctx, o, func(trees *treeReader, _ choice, whole span) error {
		isSecret, err := j.workspace.LooksSecret()
		if err != nil {
			return err
		}
		c, err := j.findChange(trees, whole.step, key)
		if err != nil {
			return err
		}
		v = Versions{Path: c.path, IsSecret: isSecret(c.path) || trees.wasSecret(c.before) || trees.wasSecret(c.after)}
		version := func(e entry) *Version {
			if !e.isFile() {
				return nil
			}
			one := &Version{Mode: e.mode, Size: e.size}
			if !v.IsSecret && e.size <= maxSize && trees.isStored(e) {
				content, err := trees.read(e.hash)
				one.Content, one.HasContent = content, err == nil
			}
			return one
		}
		v.Before, v.After = version(c.before), version(c.after)
		return nil
	})
	return v, err
}
