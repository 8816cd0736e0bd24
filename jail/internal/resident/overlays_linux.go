package resident

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/base/lease"
	"github.com/termjail/termjail/jail/internal/layout"
	"github.com/termjail/termjail/jail/internal/wire"
)

// maxOverlaySlots is how many jails of one workspace can have overlays at once.
const maxOverlaySlots = 64

// overlays show the user's caches in the commands' home folder, and keep the commands' changes
// apart. They only save downloads, so a jail does without any that cannot be made.
type overlays struct {
	mounts []overlay
	// slotLease keeps other jails out of the folder that holds the changes, which only one
	// overlayfs mount may use at a time. It is held for the life of the process.
	slotLease *lease.Lease
	// mayBeStale is set once a command has failed, perhaps because a package was missing.
	mayBeStale atomic.Bool
}

type overlay struct {
	mount
	wire.Cache
}

// prepare makes the mounts, without attaching them. It must run before the jail's root file system
// replaces the machine's.
func (o *overlays) prepare(spec *wire.Spec) {
	if len(spec.Caches) == 0 {
		return
	}
	home, err := os.OpenRoot(spec.Home)
	if err != nil {
		return
	}
	defer home.Close()
	slot, ok := o.takeSlot(spec.OverlayDir)
	if !ok {
		return
	}
	for _, cache := range spec.Caches {
		m, err := newOverlay(cache.Source, filepath.Join(slot, cache.Place))
		if err != nil {
			continue
		}
		if err := home.MkdirAll(cache.Place, 0o700); err == nil {
			o.mounts = append(o.mounts, overlay{m, cache})
		}
	}
}

// takeSlot takes the lease of the first numbered folder in dir that no other jail uses.
func (o *overlays) takeSlot(dir string) (slot string, ok bool) {
	for i := range maxOverlaySlots {
		slot = filepath.Join(dir, strconv.Itoa(i))
		_ = os.MkdirAll(slot, 0o700) // if this fails, so does the lease
		held, err := lease.Take(filepath.Join(slot, "lock"))
		if !errors.Is(err, lease.ErrHeld) {
			o.slotLease = held
			return slot, err == nil
		}
	}
	return "", false
}

// newOverlay makes an overlay of source, whose changes are kept in changesDir.
func newOverlay(source, changesDir string) (mount, error) {
	upper, work := filepath.Join(changesDir, "upper"), filepath.Join(changesDir, "work")
	if err := errors.Join(os.MkdirAll(upper, 0o700), os.MkdirAll(work, 0o700)); err != nil {
		return mount{}, err
	}
	dropOutdatedIndexes(source, upper)
	options := []string{"userxattr"}
	for option, path := range map[string]string{"lowerdir": source, "upperdir": upper, "workdir": work} {
		// A folder is named by its descriptor, since its path may be too long for an option, or
		// hold colons or commas.
		dir, err := os.Open(path)
		if err != nil {
			return mount{}, err
		}
		defer dir.Close()
		options = append(options, option+"=/proc/self/fd/"+strconv.Itoa(int(dir.Fd())))
	}
	return newFS("overlay", noSuidOrDevices, options...)
}

// dropOutdatedIndexes removes from upper the commands' copies of files that the user has changed since.
// An old copy of an index, such as pnpm's database, would hide all that the user has downloaded. To keep the
// start quick, it looks only at the two top levels of the cache.
func dropOutdatedIndexes(source, upper string) {
	changes, err := os.OpenRoot(upper)
	if err != nil {
		return
	}
	defer changes.Close()
	for _, glob := range []string{"*", "*/*"} {
		names, _ := fs.Glob(changes.FS(), glob) // the globs are well formed
		for _, name := range names {
			own, ownErr := changes.Lstat(name)
			users, usersErr := os.Lstat(filepath.Join(source, name))
			if ownErr != nil || usersErr != nil || !own.Mode().IsRegular() || !users.ModTime().After(own.ModTime()) {
				continue
			}
			// SQLite's other files belong to the copy, and would damage the original.
			for _, suffix := range []string{"", "-wal", "-shm", "-journal"} {
				_ = changes.Remove(name + suffix)
			}
		}
	}
}

// attach mounts the overlays in the home folder, and returns the sources of those that it could.
func (o *overlays) attach(home string, l *layout.Layout) (sources []string) {
	for _, m := range o.mounts {
		if m.attach(filepath.Join(home, m.Place)) == nil && m.attachAtSource(l) == nil {
			sources = append(sources, m.Source)
		}
	}
	return sources
}

// attachAtSource also mounts the overlay over the user's folder, if commands can read that, since tools
// record its path in projects. The layout calls that path writable only once the overlay covers it.
func (m overlay) attachAtSource(l *layout.Layout) error {
	if l.Find(m.Source).Access != layout.System {
		return nil
	}
	if l.HasGrantBeneath(m.Source) {
		return errors.New("the overlay would cover another grant")
	}
	second, err := m.bind("", noSuidOrDevices)
	if err != nil {
		return err
	}
	if err := second.attachAndClose(m.Source); err != nil {
		return err
	}
	l.Set(layout.Grant{Path: m.Source, Access: layout.Private})
	return nil
}

// refresh has the kernel forget which files it found missing, if a command has failed since the
// last time. The user may have downloaded them meanwhile.
func (o *overlays) refresh() {
	if !o.mayBeStale.Swap(false) {
		return
	}
	for _, m := range o.mounts {
		config, err := unix.Fspick(m.fd(), "", unix.FSPICK_CLOEXEC|unix.FSPICK_EMPTY_PATH)
		if err != nil {
			continue
		}
		_ = unix.FsconfigReconfigure(config) // the next jail sees the files in any case
		_ = unix.Close(config)
	}
}
