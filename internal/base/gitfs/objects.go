package gitfs

import (
	"bytes"
	"compress/zlib"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	// maxObject bounds the size of an object that is read.
	maxObject = 8 << 20
	// maxAlternates bounds the number of object stores that a repository borrows from.
	maxAlternates = 16
)

var errObject = errors.New("the object is missing, damaged or too large")

// BlobIDs returns the names that git may have given to a file's content: as it is, and with CRLF
// turned into LF.
func (r *Repository) BlobIDs(content []byte) [][]byte {
	ids := [][]byte{r.objectID("blob", content)}
	if bytes.Contains(content, []byte("\r\n")) {
		ids = append(ids, r.objectID("blob", bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))))
	}
	return ids
}

// IsBlob reports whether id is one of the [Repository.BlobIDs] of a content.
func (r *Repository) IsBlob(id string, content []byte) bool {
	return slices.ContainsFunc(r.BlobIDs(content), func(own []byte) bool { return string(own) == id })
}

// HasBlob reports whether the object store names a blob with this content. It does not read the
// blob, since nobody can plant that name without knowing the content.
func (r *Repository) HasBlob(content []byte) bool { return r.FindBlob(content) != nil }

// FindBlob is like [Repository.HasBlob], but returns the blob's name, or nil.
func (r *Repository) FindBlob(content []byte) []byte {
	ids := r.BlobIDs(content)
	for _, store := range r.stores() {
		for _, id := range ids {
			if _, _, isPacked := r.findPacked(store, id); isPacked || r.hasLoose(store, id) {
				return id
			}
		}
	}
	return nil
}

// LooseBlob returns the name of a blob, and the path and the bytes of the file that would store it.
func (r *Repository) LooseBlob(content []byte) (id []byte, path string, file []byte) {
	var compressed bytes.Buffer
	z := zlib.NewWriter(&compressed)
	// Writing to a buffer cannot fail.
	_, _ = fmt.Fprintf(z, "blob %d\x00%s", len(content), content)
	_ = z.Close()
	id = r.objectID("blob", content)
	return id, loosePath(r.Common+"/objects", id), compressed.Bytes()
}

// object returns the content of an object, once that has been checked against its name.
func (r *Repository) object(kind string, id []byte) ([]byte, error) {
	for _, store := range r.stores() {
		content, err := r.readLoose(store, id)
		if err != nil {
			if pack, offset, found := r.findPacked(store, id); found {
				content, err = r.unpack(pack, offset, len(id))
			}
		}
		if err == nil && bytes.Equal(r.objectID(kind, content), id) {
			return content, nil
		}
	}
	return nil, errObject
}

// objectID returns the name of an object of a kind such as "blob", as raw bytes.
func (r *Repository) objectID(kind string, content []byte) []byte {
	h := r.newHash()
	h.Write(fmt.Appendf(nil, "%s %d\x00", kind, len(content)))
	h.Write(content)
	return h.Sum(nil)
}

// stores lists the object folder and those that it borrows from.
func (r *Repository) stores() []string {
	stores := []string{r.Common + "/objects"}
	for i := 0; i < len(stores); i++ {
		text, _ := r.open.ReadFile(stores[i]+"/info/alternates", MaxText)
		for line := range strings.Lines(string(text)) {
			line = trimLineEnd([]byte(line))
			if line != "" && line[0] != '#' && len(line) < MaxPath && len(stores) <= maxAlternates {
				stores = append(stores, Resolve(stores[i], line))
			}
		}
	}
	return stores
}

// loosePath returns where a store keeps an object that is in no pack.
func loosePath(store string, id []byte) string {
	name := hex.EncodeToString(id)
	return store + "/" + name[:2] + "/" + name[2:]
}

func (r *Repository) hasLoose(store string, id []byte) bool {
	f, _, err := r.open.regular(loosePath(store, id))
	return err == nil && f.Close() == nil
}

// readLoose returns the content of an object that is in no pack, without its header.
func (r *Repository) readLoose(store string, id []byte) ([]byte, error) {
	f, _, err := r.open.regular(loosePath(store, id))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := inflate(f)
	_, content, _ := bytes.Cut(data, []byte{0})
	return content, err
}

// inflate decompresses up to [maxObject] bytes. What is cut short does not match the object's name.
func inflate(compressed io.Reader) ([]byte, error) {
	z, err := zlib.NewReader(compressed)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(z, maxObject))
}
