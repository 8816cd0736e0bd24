//go:build unix

package files

import (
	"encoding/binary"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These are the offsets of the fields in a struct dirent.
const (
	inodeOffset  = unsafe.Offsetof(unix.Dirent{}.Ino)
	lengthOffset = unsafe.Offsetof(unix.Dirent{}.Reclen)
	typeOffset   = unsafe.Offsetof(unix.Dirent{}.Type)
	nameOffset   = unsafe.Offsetof(unix.Dirent{}.Name)
)

// direntTypeShift turns the type in a struct dirent into the type bits of st_mode, as C's DTTOIF does.
const direntTypeShift = 12

// List returns the entries of a folder that has just been opened for [Listing]. It is quick, because it
// does not stat each file. The buffer is scratch space of some kilobytes.
func List(dir *os.File, buffer []byte) ([]Entry, error) {
	var entries []Entry
	for {
		n, err := unix.ReadDirent(fd(dir), buffer)
		if n <= 0 {
			return entries, err
		}
		// All names are cut from this one string, which saves an allocation for each.
		text := string(buffer[:n])
		for i := uintptr(0); i < uintptr(n); i += uintptr(binary.NativeEndian.Uint16(buffer[i+lengthOffset:])) {
			name, _, _ := strings.Cut(text[i+nameOffset:], "\x00")
			if name == "." || name == ".." {
				continue
			}
			direntType := buffer[i+typeOffset]
			e := Entry{
				Name:  name,
				Inode: binary.NativeEndian.Uint64(buffer[i+inodeOffset:]),
				Type:  UnixMode(uint32(direntType) << direntTypeShift),
			}
			if direntType == unix.DT_UNKNOWN { // some file systems do not give types in a listing
				info, _ := Stat(dir, name)
				e.Type = info.Mode.Type()
			}
			entries = append(entries, e)
		}
	}
}
