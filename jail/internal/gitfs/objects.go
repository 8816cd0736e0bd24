package gitfs

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"sort"
	"strings"
)

const (
	maxPacks      = 4096
	maxAlternates = 16
)

// BlobIDs returns the names that git may have given to a file's content: as it
// is, and with CRLF turned into LF.
func (r *Repository) BlobIDs(content []byte) [][]byte {
	ids := [][]byte{r.blobID(content)}
	if bytes.Contains(content, []byte("\r\n")) {
		ids = append(ids, r.blobID(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))))
	}
	return ids
}

func (r *Repository) blobID(content []byte) []byte {
	h := r.newHash()
	h.Write(fmt.Appendf(nil, "blob %d\x00", len(content)))
	h.Write(content)
	return h.Sum(nil)
}

// HasBlob reports whether the object store names a blob with this content.
// Nobody can plant that name without knowing the content.
func (r *Repository) HasBlob(content []byte) bool {
	ids := r.BlobIDs(content)
	for _, store := range r.stores() {
		for _, id := range ids {
			if r.hasLoose(store, id) || r.hasPacked(store, id) {
				return true
			}
		}
	}
	return false
}

// stores lists the object folder and those that it borrows from.
func (r *Repository) stores() []string {
	stores := []string{r.Common + "/objects"}
	for i := 0; i < len(stores); i++ {
		text, _ := r.open.ReadFile(stores[i]+"/info/alternates", MaxText)
		for line := range strings.Lines(string(text)) {
			if line = Pointer([]byte(line)); line != "" && line[0] != '#' && len(stores) <= maxAlternates {
				stores = append(stores, Resolve(stores[i], line))
			}
		}
	}
	return stores
}

func (r *Repository) hasLoose(store string, id []byte) bool {
	name := hex.EncodeToString(id)
	f, _, err := r.open.regular(store + "/" + name[:2] + "/" + name[2:])
	return err == nil && f.Close() == nil
}

func (r *Repository) hasPacked(store string, id []byte) bool {
	dir, err := r.open(store + "/pack")
	if err != nil {
		return false
	}
	names, _ := dir.Readdirnames(4 * maxPacks)
	_ = dir.Close()
	for _, name := range names {
		if !strings.HasSuffix(name, ".idx") {
			continue
		}
		if f, _, err := r.open.regular(store + "/pack/" + name); err == nil {
			found := packLists(f, id)
			_ = f.Close()
			if found {
				return true
			}
		}
	}
	return false
}

// packLists searches a pack index of version 1 or 2; see gitformat-pack(5).
func packLists(index io.ReaderAt, id []byte) bool {
	const headerSize, fanoutSize = 8, 256 * 4
	head := make([]byte, headerSize+fanoutSize)
	if _, err := index.ReadAt(head, 0); err != nil {
		return false
	}
	// Version 1 has no header, and an offset before each name.
	fanout, first, stride := head, int64(fanoutSize+4), int64(len(id)+4)
	if bytes.HasPrefix(head, []byte("\xfftOc\x00\x00\x00\x02")) {
		fanout, first, stride = head[headerSize:], headerSize+fanoutSize, int64(len(id))
	}
	name := make([]byte, len(id))
	_, found := sort.Find(int(binary.BigEndian.Uint32(fanout[255*4:])&math.MaxInt32), func(i int) int {
		if _, err := index.ReadAt(name, first+int64(i)*stride); err != nil {
			return -1
		}
		return bytes.Compare(id, name)
	})
	return found
}
