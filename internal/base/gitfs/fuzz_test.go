package gitfs

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"path"
	"slices"
	"strings"
	"testing"
)

// indexOf writes an index whose ids are the entries' numbers.
func indexOf(version uint32, names []string) []byte {
	raw := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte("DIRC"), version), uint32(len(names)))
	for i, name := range names {
		entry := slices.Concat(make([]byte, statSize), bytes.Repeat([]byte{byte(i)}, sha1.Size), []byte{0, 0})
		if version == 4 { // none of the name before is kept
			entry = append(entry, byte(len(append([]string{""}, names...)[i])))
		}
		entry = append(entry, name+"\x00"...)
		for version < 4 && len(entry)%8 != 0 {
			entry = append(entry, 0)
		}
		raw = append(raw, entry...)
	}
	return append(raw, make([]byte, sha1.Size)...)
}

// What is read from an index is read again from another version, and after a flag is set.
func FuzzIndex(f *testing.F) {
	f.Add(indexOf(2, []string{"a", "a/b", "é\n"}))
	f.Add(indexOf(4, []string{"ab", "cd/e"}))
	namesIn := func(raw []byte) (names []string) {
		if x, err := parseIndex(raw, sha1.Size, BudgetSize); err == nil {
			for _, e := range x.entries {
				names = append(names, string(e.name))
			}
		}
		return names
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		names := namesIn(raw)
		if len(names) == 0 {
			return
		}
		if got := namesIn(indexOf(2, names)); !slices.Equal(got, names) {
			t.Fatalf("%q are read back as %q", names, got)
		}
		if !slices.IsSorted(names) {
			return
		}
		x, _ := parseIndex(raw, sha1.Size, BudgetSize)
		flagged := (&Repository{newHash: sha1.New}).Mark(x, map[string]Mark{names[0]: {PassOver: true}})
		if flagged == nil {
			return
		}
		if !slices.Equal(namesIn(flagged), names) {
			t.Fatalf("with a flag, %q become %q", names, namesIn(flagged))
		}
	})
}

// A bitmap gives as many bits as were asked for, whatever it claims to hold.
func FuzzBitmap(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x40\x00\x00\x00\x01\xff\xff\xff\xff\xff\xff\xff\xff\x00\x00\x00\x00"), uint8(70))
	f.Fuzz(func(t *testing.T, raw []byte, count uint8) {
		if bits, rest := readBitmap(raw, int(count)); len(bits) != int(count) || !bytes.HasSuffix(raw, rest) {
			t.Fatalf("got %d bits, and the rest %q", len(bits), rest)
		}
	})
}

// A delta copies and inserts what it says, and a damaged one gives a bounded result.
func FuzzPatch(f *testing.F) {
	f.Add([]byte("abcdef"), []byte("new"), uint16(2), uint16(3))
	f.Add([]byte("a"), []byte("\x01\x01\xff\xff\xff\xff\xff\xff\xff\xff\x80\x7f"), uint16(0), uint16(1))
	f.Fuzz(func(t *testing.T, base, data []byte, from, size uint16) {
		if got := patch(base, data); len(got) > maxObject+max(len(base), 0x7f) {
			t.Fatalf("the result has %d bytes", len(got))
		}
		if size == 0 || int(from)+int(size) > len(base) || len(data) > 0x7f {
			return
		}
		want := slices.Concat(base[from:][:size], data)
		delta := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(len(base))), uint64(len(want)))
		delta = binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(append(delta, 0b1011_0011), from), size)
		if got := patch(base, append(append(delta, byte(len(data))), data...)); !bytes.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

// An entry of a tree is found by its whole name, and is one that the tree holds.
func FuzzTreeEntry(f *testing.F) {
	id := strings.Repeat("\x00 ", sha1.Size/2)
	f.Add("40000 a b\x00"+id+"100644 a\x00"+id, "a")
	f.Add("100644 a\x00short", "a")
	f.Fuzz(func(t *testing.T, tree, name string) {
		if name == "" || strings.Contains(name, "\x00") {
			return
		}
		if got := entryIn(tree, name, sha1.Size); got != (File{}) && !strings.Contains(tree, got.Mode+" "+name+"\x00"+got.ID) {
			t.Fatalf("found %q", got)
		}
		if got := entryIn("40000 "+name+"x\x00"+id+"100644 "+name+"\x00"+id+tree, name, sha1.Size); got != (File{"100644", id}) {
			t.Fatalf("after a longer name, found %q", got)
		}
	})
}

// A path from one of git's files becomes clean and absolute, by the rules of either system.
func FuzzResolve(f *testing.F) {
	for _, seed := range []string{"../../..", "/a//b/", `d:\a\..\..`, `\\host\share\a`, `\\?\UNC\host\share`, `\\?\C:\a`, "//"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, target string) {
		for _, windows := range []bool{false, true} {
			got := resolve("/C:/work/.git", target, windows)
			keepsBackslash := windows && strings.Contains(got, `\`)
			if !path.IsAbs(got) || path.Clean(got) != got || keepsBackslash {
				t.Fatalf("with windows %t, it is %q", windows, got)
			}
		}
	})
}
