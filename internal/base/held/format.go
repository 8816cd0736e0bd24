package held

// A change is stored as one line of JSON, the header, followed by the content of each version in
// the header's order. A list of changes can thus be made without reading their content.

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
)

// ErrDamaged means that a stored change is not as it was saved.
var ErrDamaged = errors.New("the held change is damaged")

type header struct {
	InDoubt bool
	Files   []fileHeader
}

// A fileHeader has paths as bytes, because a JSON string cannot hold every file name.
type fileHeader struct {
	Path           []byte
	Base, Wanted   *versionHeader
	Index, Tracked []byte
	IsStashed      bool `json:",omitempty"`
}

type versionHeader struct {
	Mode   fs.FileMode
	Size   int
	SHA256 []byte
}

// encode returns the parts of the stored form of a change, in order.
func encode(files []File, inDoubt bool) ([][]byte, error) {
	var contents [][]byte
	describe := func(v *Version) *versionHeader {
		if v == nil {
			return nil
		}
		contents = append(contents, v.Data)
		sum := sha256.Sum256(v.Data)
		return &versionHeader{Mode: v.storedMode(), Size: len(v.Data), SHA256: sum[:]}
	}
	h := header{InDoubt: inDoubt}
	for _, f := range files {
		h.Files = append(h.Files, fileHeader{
			Path: []byte(f.Path), Base: describe(f.Base), Wanted: describe(f.Wanted),
			Index: []byte(f.Index), Tracked: []byte(f.Tracked), IsStashed: f.IsStashed,
		})
	}
	if err := h.check(); err != nil {
		return nil, err
	}
	line, err := json.Marshal(h)
	return append([][]byte{append(line, '\n')}, contents...), err
}

// check returns an error unless the header names some files, each by one real path.
func (h *header) check() error {
	if len(h.Files) == 0 {
		return errors.New("the change has no files")
	}
	seen := map[string]bool{}
	for _, f := range h.Files {
		path := string(f.Path)
		if !isFilePath(path) {
			return fmt.Errorf("%q is not the absolute path of a file", path)
		}
		if seen[path] {
			return fmt.Errorf("%q is changed twice", path)
		}
		seen[path] = true
	}
	return nil
}

func isFilePath(path string) bool {
	isTop := filepath.Dir(path) == path
	return filepath.IsAbs(path) && filepath.Clean(path) == path && !isTop && !strings.Contains(path, "\x00")
}

func readHeader(r *bufio.Reader) (header, error) {
	var h header
	line, err := r.ReadBytes('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return h, err
	}
	if err != nil || json.Unmarshal(line, &h) != nil || h.check() != nil {
		return h, ErrDamaged
	}
	return h, nil
}

// readFiles reads the content that follows a header.
func readFiles(h header, r io.Reader) ([]File, error) {
	rest, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	isDamaged := false
	next := func(v *versionHeader) *Version {
		if v == nil {
			return nil
		}
		if v.Size < 0 || v.Size > len(rest) {
			isDamaged = true
			return nil
		}
		version := &Version{Mode: v.Mode, Data: rest[:v.Size:v.Size]}
		rest = rest[v.Size:]
		sum := sha256.Sum256(version.Data)
		if !bytes.Equal(sum[:], v.SHA256) || version.storedMode() != v.Mode {
			isDamaged = true
		}
		return version
	}
	var files []File
	for _, f := range h.Files {
		files = append(files, File{
			Path: string(f.Path), Base: next(f.Base), Wanted: next(f.Wanted),
			Index: string(f.Index), Tracked: string(f.Tracked), IsStashed: f.IsStashed,
		})
	}
	if isDamaged || len(rest) > 0 {
		return nil, ErrDamaged
	}
	return files, nil
}
