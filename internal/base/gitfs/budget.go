package gitfs

import "errors"

// BudgetSize is the size of a [Budget]. It has room for the index of a repository
// with about 700,000 files.
const BudgetSize = 128 << 20

// A Budget bounds the memory that is kept of a workspace's files, however many
// repositories there are. It caches indexes, and drops them when it needs room,
// since they can be read again. Everything else is held until its key gets another size.
//
// A file that is parsed and then let go is not counted. Such files are read one at
// a time, and each kind has a bound of its own.
//
// A Budget serves one goroutine at a time.
type Budget struct {
	size int
	// held has the bytes under each key, and heldBytes their sum.
	held      map[string]int
	heldBytes int

	// indexes is keyed by git folder, as is unread, which has the errors of those that could not be read.
	indexes    map[string]*Index
	indexBytes int
	unread     map[string]error
}

// NewBudget returns a budget of size bytes.
func NewBudget(size int) *Budget {
	return &Budget{size: size, held: map[string]int{}, indexes: map[string]*Index{}, unread: map[string]error{}}
}

// Hold sets the number of bytes that are kept under a key. If there is no room, it
// changes nothing and returns [ErrTooLarge].
func (b *Budget) Hold(key string, bytes int) error {
	total := b.heldBytes - b.held[key] + bytes
	if total > b.size {
		return ErrTooLarge
	}
	b.held[key] = bytes
	b.heldBytes = total
	if b.free() < 0 {
		b.dropIndexes()
	}
	return nil
}

// Index returns the index of a repository, or [ErrTooLarge] if there is no room for
// it. The caller must not keep the index, but ask for it again.
func (b *Budget) Index(r *Repository) (*Index, error) {
	if index := b.indexes[r.Dir]; index != nil {
		return index, nil
	}
	if err := b.unread[r.Dir]; err != nil {
		return nil, err
	}
	index, err := r.index(b.free())
	if errors.Is(err, ErrTooLarge) && b.indexBytes > 0 {
		b.dropIndexes()
		index, err = r.index(b.free())
	}
	if err != nil {
		b.unread[r.Dir] = err
		return nil, err
	}
	b.indexes[r.Dir] = index
	b.indexBytes += index.size
	return index, nil
}

// ForgetIndexes has each index read anew when it is next asked for.
func (b *Budget) ForgetIndexes() {
	b.dropIndexes()
	clear(b.unread)
}

func (b *Budget) dropIndexes() {
	clear(b.indexes)
	b.indexBytes = 0
}

func (b *Budget) free() int { return b.size - b.heldBytes - b.indexBytes }
