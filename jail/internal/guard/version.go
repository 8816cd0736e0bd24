package guard

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitfs"
	"github.com/termjail/termjail/internal/base/held"
)

// maxCopy bounds the size of a protected file that can be put back.
const maxCopy = 64 << 20

// A version is a file's mode and content, or a link's target.
type version struct {
	mode fs.FileMode
	data string
	// unread means that the content could not be read. Then data only tells this version from others.
	unread bool
}

// noFile is the version of a path where nothing is.
var noFile version

// regular returns the version of an ordinary file with this content.
func regular(data string) version { return version{mode: 0o644, data: data} }

func (v version) isLink() bool { return v.mode&fs.ModeSymlink != 0 }

// isText reports whether data is content that is small enough to be parsed as one of git's files.
func (v version) isText() bool { return !v.isLink() && !v.unread && len(v.data) <= gitfs.MaxText }

func (v version) digest() string { return digestOf([]byte(v.data)) }

func digestOf(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func (v version) held() *held.Version {
	if v == noFile {
		return nil
	}
	return &held.Version{Mode: v.mode, Data: []byte(v.data)}
}

func versionOf(v *held.Version) version {
	if v == nil {
		return noFile
	}
	return version{mode: v.Mode, data: string(v.Data)}
}

// version reads the file or link that info describes. It downloads a file that is only in the cloud:
// without the content, a command's change could be neither told from a download nor undone.
func (f *rootFiles) version(name string, info files.Info) (version, error) {
	if info.IsLink() {
		target, err := f.readlink(name)
		return version{mode: info.Mode, data: target}, err
	}
	if info.IsRegular() {
		data, err := f.read(name, maxCopy)
		if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, gitfs.ErrTooLarge) {
			return version{mode: info.Mode, data: string(data)}, err
		}
	}
	return version{mode: info.Mode, data: fmt.Sprint(info.ID, info.Changed.UnixNano()), unread: true}, nil
}

// currentVersion reads whatever is at name.
func (f *rootFiles) currentVersion(name string) (version, error) {
	info, err := f.lstat(name)
	if err != nil {
		return version{}, err
	}
	return f.version(name, info)
}
