package gitfs

import "encoding/binary"

// Recheck makes git compare the content of each path with its entry again. In x itself, it clears
// the assume-unchanged flag, and the cached stat data by which git would pass over the file. It
// returns the new content of the index file, or nil if that has an entry for none of the paths.
func (r *Repository) Recheck(x *Index, paths []string) []byte {
	// The mode lies amid the stat data, and is no cache; see gitformat-index(5).
	const modeAt, modeSize = 24, 4
	changed := false
	for _, path := range paths {
		found := x.search(path)
		if len(found) == 0 || string(found[0].name) != path || found[0].flagsAt == 0 {
			continue
		}
		e := found[0]
		flags := x.raw[e.flagsAt:]
		binary.BigEndian.PutUint16(flags, binary.BigEndian.Uint16(flags)&^assumeValidFlag)
		stat := x.raw[e.flagsAt-len(e.id)-statSize:][:statSize]
		clear(stat[:modeAt])
		clear(stat[modeAt+modeSize:])
		changed = true
	}
	if !changed {
		return nil
	}
	h := r.newHash()
	body := x.raw[:len(x.raw)-h.Size()]
	h.Write(body)
	return h.Sum(body)
}
