package tempdir

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Hold keeps a folder that several processes use from being removed by [RemoveUnlessHeld], until this
// process ends or calls release. The last one to call release removes it. dir may be empty.
func Hold(dir string) (release func()) {
	folder, err := os.Open(dir)
	if err != nil {
		return func() { RemoveUnlessHeld(dir) }
	}
	_ = unix.Flock(int(folder.Fd()), unix.LOCK_SH|unix.LOCK_NB) // without locks, the first to end removes it
	return func() {
		_ = folder.Close()
		RemoveUnlessHeld(dir)
	}
}

// RemoveUnlessHeld is [Remove] for a folder that a process may [Hold].
func RemoveUnlessHeld(dir string) {
	if folder, err := os.Open(dir); err == nil {
		defer folder.Close()
		if errors.Is(unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
			return
		}
	}
	Remove(dir)
}
