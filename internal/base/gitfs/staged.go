package gitfs

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
)

// Staged returns a digest of what an index file stages: each path, with its mode, its
// content and its stage in a merge. The digest stays the same when git only refreshes
// the times that it caches there. usesSHA256 is for a repository with that hash.
//
// A split index gives a digest of its own entries and of the shared index's name. A file
// that is no index gives a digest of its bytes.
func Staged(raw []byte, usesSHA256 bool) [sha256.Size]byte {
	idSize := sha1.Size
	if usesSHA256 {
		idSize = sha256.Size
	}
	index, err := parseIndex(raw, idSize, BudgetSize)
	if err != nil {
		return sha256.Sum256(raw)
	}
	digest := sha256.New()
	var line []byte
	for _, e := range index.entries {
		mode := raw[e.flagsAt-idSize-statSize+modeAt:][:modeSize]
		stage := binary.BigEndian.Uint16(raw[e.flagsAt:]) & stageBits
		line = append(append(line[:0], e.name...), 0)
		line = append(append(line, mode...), e.id...)
		digest.Write(binary.BigEndian.AppendUint16(line, stage))
	}
	shared, _ := index.link(idSize)
	digest.Write([]byte(shared))
	return [sha256.Size]byte(digest.Sum(nil))
}
