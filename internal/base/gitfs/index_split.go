package gitfs

// A split index has only its differences from a shared index, which it names in its "link" extension; see
// gitformat-index(5).

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
)

const linkSignature = "link"

// link returns the name of the shared index and the bitmaps that follow it, or "" if x is not split.
func (x *Index) link(idSize int) (shared string, bitmaps []byte) {
	for signature, data := range extensions(x.extensions) {
		if signature == linkSignature && len(data) >= idSize && !bytes.Equal(data[:idSize], make([]byte, idSize)) {
			return hex.EncodeToString(data[:idSize]), data[idSize:]
		}
	}
	return "", nil
}

// join adds the entries of the shared index to x. The bitmaps say which of those are deleted, and which are
// replaced by the first entries of x, whose names are left out.
func (x *Index) join(shared *Index, bitmaps []byte) error {
	deleted, bitmaps := readBitmap(bitmaps, len(shared.entries))
	replaced, _ := readBitmap(bitmaps, len(shared.entries))
	own, joined := x.entries, shared.entries[:0]
	for i, e := range shared.entries {
		e.flagsAt = -e.flagsAt
		if replaced[i] {
			if len(own) == 0 {
				return errIndex
			}
			e.id, e.flagsAt = own[0].id, own[0].flagsAt
			own = own[1:]
		}
		if !deleted[i] {
			joined = append(joined, e)
		}
	}
	joined = append(joined, own...)
	x.entries, x.sharedRaw = joined, shared.raw
	x.size += shared.size
	return nil
}

// readBitmap decodes the first count bits of an EWAH bitmap, and returns what follows it. Bits that are
// missing count as clear. See "EWAH" in git's Documentation/technical/bitmap-format.txt.
func readBitmap(raw []byte, count int) (bits []bool, rest []byte) {
	const longSize, longBits = 8, 64
	bits = make([]bool, count)
	// The numbers of bits and of long words come before these words, and a position comes after them.
	if len(raw) < 3*wordSize {
		return bits, nil
	}
	size := int64(binary.BigEndian.Uint32(raw[wordSize:])) * longSize
	if size > int64(len(raw)-3*wordSize) {
		return bits, nil
	}
	at, literals := 0, uint64(0)
	for words := raw[2*wordSize:][:size]; len(words) > 0; words = words[longSize:] {
		word := binary.BigEndian.Uint64(words)
		if literals > 0 {
			for i := 0; i < longBits && at < count; i, at = i+1, at+1 {
				bits[at] = word>>i&1 != 0
			}
			literals--
			continue
		}
		// This word has a bit, the number of words that repeat it, and the number of literal words after them.
		for run := uint64(uint32(word>>1)) * longBits; run > 0 && at < count; run, at = run-1, at+1 {
			bits[at] = word&1 != 0
		}
		const literalsShift = 1 + 32
		literals = word >> literalsShift
	}
	return bits, raw[3*wordSize+size:]
}
