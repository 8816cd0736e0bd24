package resident

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail/internal/layout"
)

const (
	// sharedDir holds the guard's settings for git, which commands read.
	sharedDir = "/.termjail/shared"
	// residentDir holds mounts that only the resident process can reach.
	residentDir = "/.termjail/backstage"
	// maskName is that of a file in residentDir which nobody without capabilities can open.
	maskName = "mask"
)

// A rootFS is the file system that commands see in a mount namespace. It is an empty, read-only
// tmpfs, into which the granted paths are bound.
type rootFS struct {
	// pending has the entries that are yet to be placed.
	pending []rootEntry
	// residentMount is the tmpfs at residentDir.
	residentMount mount
	// temp is the tmpfs that holds /tmp and /dev/shm.
	temp mount
	// guardMounts has a second, writable mount of each guarded grant, by the grant's path, and
	// guardScratch is an empty folder on a tmpfs. Commands can reach neither.
	guardMounts  map[string]*os.File
	guardScratch *os.File
	// deniedFiles lists the denied paths that were not folders at the start, or did not exist.
	deniedFiles []string
	// devPts is the jail's /dev/pts.
	devPts *os.File
}

// A rootEntry is one mount or symbolic link in a [rootFS].
type rootEntry struct {
	path string
	// Exactly one of mount and linkTarget is set.
	mount      mount
	linkTarget string
	// isEmptyFolder marks a tmpfs that only holds other entries. It is made read-only once they
	// are in place.
	isEmptyFolder bool
}

func (e rootEntry) isLink() bool { return e.linkTarget != "" }

// enterRootFS builds the jail's file system and makes it the root of this process.
func enterRootFS(base baseMounts, l *layout.Layout) (_ *rootFS, err error) {
	r := &rootFS{guardMounts: map[string]*os.File{}, residentMount: base.resident, temp: base.temp}

	// All that comes from the host is bound first, while the host's root is still in sight.
	guardEntries, err := r.bindForGuard(l.Guarded())
	if err != nil {
		return nil, err
	}
	if err := r.addDevices(base.pts); err != nil {
		return nil, err
	}
	if err := r.addLayout(l); err != nil {
		return nil, err
	}
	if err := pivotRoot(base.root); err != nil {
		return nil, err
	}

	if err := mountProc(base.proc); err != nil {
		return nil, err
	}
	if err := r.mountOwnFolders(base, guardEntries); err != nil {
		return nil, err
	}
	if err := r.placePending(); err != nil {
		return nil, err
	}
	if err := r.maskDeniedFiles(); err != nil {
		return nil, err
	}
	r.copySSHIncludes()
	if r.devPts, err = layout.OpenReal("/dev/pts"); err != nil {
		return nil, err
	}
	return r, base.root.restrict(unix.MOUNT_ATTR_RDONLY)
}

// bindForGuard makes the guard's own mount of each grant, and returns their entries in residentDir.
func (r *rootFS) bindForGuard(guarded []layout.Grant) ([]rootEntry, error) {
	var entries []rootEntry
	for i, g := range guarded {
		m, err := bind(g.Path, noSuidOrDevices)
		if err != nil {
			return nil, err
		}
		r.guardMounts[g.Path] = m.File
		entries = append(entries, rootEntry{path: residentDir + "/" + strconv.Itoa(i), mount: m})
	}
	return entries, nil
}

func (r *rootFS) addDevices(pts mount) error {
	attributes := uint64(unix.MOUNT_ATTR_NOSUID)
	if os.Geteuid() == 0 {
		// This keeps root from changing a device's mode, not from using it.
		attributes |= unix.MOUNT_ATTR_RDONLY
	}
	for _, name := range layout.Devices {
		device, err := bind("/dev/"+name, attributes)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		r.pending = append(r.pending, rootEntry{path: "/dev/" + name, mount: device})
	}
	r.pending = append(r.pending,
		rootEntry{path: "/dev/pts", mount: pts},
		rootEntry{path: "/dev/ptmx", linkTarget: "pts/ptmx"},
		rootEntry{path: "/dev/fd", linkTarget: "/proc/self/fd"},
		rootEntry{path: "/dev/stdin", linkTarget: "fd/0"},
		rootEntry{path: "/dev/stdout", linkTarget: "fd/1"},
		rootEntry{path: "/dev/stderr", linkTarget: "fd/2"},
	)
	return nil
}

// addLayout adds the entries for a layout's grants, denials and links.
func (r *rootFS) addLayout(l *layout.Layout) error {
	for _, g := range l.Grants {
		if g.Access == layout.Denied || layout.IsHostTerminal(g.Path) {
			continue
		}
		if err := r.addGrant(g); err != nil {
			return err
		}
	}
	for _, g := range l.NestedDenials() {
		if !l.Parent(g).Writable() && !userCanReach(g.Path) {
			continue
		}
		if err := r.addDenial(g.Path); err != nil {
			return err
		}
	}
	for _, link := range l.Links {
		r.pending = append(r.pending, rootEntry{path: link.Path, linkTarget: link.Target})
	}
	r.addPostgresLinks(l)
	return r.addTempParents()
}

// addPostgresLinks lets PostgreSQL start with its default settings, where a distribution has built it to keep
// its socket in /var/run/postgresql. A link is left out where a grant shows the host's own files.
func (r *rootFS) addPostgresLinks(l *layout.Layout) {
	links := []rootEntry{{path: "/var/run", linkTarget: "/run"}, {path: "/run/postgresql", linkTarget: "/tmp"}}
	for _, link := range links {
		overlaps := func(g layout.Grant) bool {
			isNear := paths.Within(g.Path, link.path) || paths.Within(link.path, g.Path)
			return isNear && g.Access != layout.Denied
		}
		if !slices.ContainsFunc(l.Grants, overlaps) {
			r.pending = append(r.pending, link)
		}
	}
}

func (r *rootFS) addGrant(g layout.Grant) error {
	attributes := uint64(noSuidOrDevices)
	if paths.Within(g.Path, "/dev") {
		attributes &^= unix.MOUNT_ATTR_NODEV
	}
	if !g.Writable() {
		attributes |= unix.MOUNT_ATTR_RDONLY
	}
	m, err := bind(g.Path, attributes)
	if err != nil && g.Access == layout.System {
		return nil // it has gone since the layout was made
	} else if err != nil {
		return err
	}
	r.pending = append(r.pending, rootEntry{path: g.Path, mount: m})
	return nil
}

// addDenial masks a folder with one that can be passed through but not listed, since a grant may
// lie beneath it. Any other path is left for maskDeniedFiles.
func (r *rootFS) addDenial(path string) error {
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		return r.addEmptyFolder(path, "mode=111")
	}
	r.deniedFiles = append(r.deniedFiles, path)
	return nil
}

// addTempParents makes the folders on the way to a granted path in /tmp read-only, as they
// are elsewhere. Otherwise a write beside the workspace would seem to work.
func (r *rootFS) addTempParents() error {
	for _, entry := range r.pending {
		top, isBeneath := layout.TempEntry(entry.path)
		containsTop := func(other rootEntry) bool { return paths.Within(top, other.path) }
		if !isBeneath || slices.ContainsFunc(r.pending, containsTop) {
			continue
		}
		if err := r.addEmptyFolder(top, "mode=755"); err != nil {
			return err
		}
	}
	return nil
}

func (r *rootFS) addEmptyFolder(path, modeOption string) error {
	m, err := newFS("tmpfs", noSuidOrDevices, modeOption)
	if err != nil {
		return err
	}
	r.pending = append(r.pending, rootEntry{path: path, mount: m, isEmptyFolder: true})
	return nil
}

func mountProc(proc mount) error {
	if err := place(rootEntry{path: "/proc", mount: proc}); err != nil {
		return err
	}
	if os.Geteuid() != 0 {
		return nil
	}
	// Root needs no capability to write the kernel's settings, which it owns. So all but the
	// folders of processes is made read-only.
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return err
	}
	for _, e := range entries {
		if _, err := strconv.Atoi(e.Name()); err == nil || e.Type() == fs.ModeSymlink {
			continue
		}
		m, err := proc.bind(e.Name(), unix.MOUNT_ATTR_RDONLY)
		if err != nil {
			return err
		}
		if err := m.attachAndClose("/proc/" + e.Name()); err != nil {
			return err
		}
	}
	return nil
}

// mountOwnFolders sets up the folders that come from no grant, and then masks residentDir.
// The handles of the resident process still lead there afterwards, and no path does.
func (r *rootFS) mountOwnFolders(base baseMounts, guardEntries []rootEntry) (err error) {
	entries := []rootEntry{
		{path: sharedDir, mount: base.shared},
		{path: residentDir, mount: base.resident},
		{path: residentDir + "/temp", mount: base.temp},
	}
	for _, entry := range append(entries, guardEntries...) {
		if err := place(entry); err != nil {
			return err
		}
	}
	// /tmp and /dev/shm share one file system, and so one size.
	for _, path := range []string{"/tmp", "/dev/shm"} {
		if err := r.addTempFolder(base, path); err != nil {
			return err
		}
	}
	const scratchDir = residentDir + "/scratch"
	if err := os.Mkdir("/run", 0o755); err != nil {
		return err
	}
	if err := os.Mkdir(scratchDir, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(residentDir+"/"+maskName, nil, 0); err != nil {
		return err
	}
	if r.guardScratch, err = os.Open(scratchDir); err != nil {
		return err
	}
	mask, err := newFolderMask()
	if err != nil {
		return err
	}
	return mask.attachAndClose(residentDir)
}

// makeTempFolder makes a folder on temp that everyone can write.
func makeTempFolder(temp mount, name string) error {
	if err := unix.Mkdirat(temp.fd(), name, 0); err != nil {
		return err
	}
	return unix.Fchmodat(temp.fd(), name, unix.S_ISVTX|0o777, 0)
}

// addTempFolder adds a folder of base.temp at path.
func (r *rootFS) addTempFolder(base baseMounts, path string) error {
	name := filepath.Base(path)
	if !base.isTempInherited {
		if err := makeTempFolder(base.temp, name); err != nil {
			return fmt.Errorf("making %s: %w", path, err)
		}
	}
	m, err := base.temp.bind(name, noSuidOrDevices)
	if err != nil {
		return err
	}
	// It goes first, so that a grant of the host's folder is mounted over it.
	r.pending = slices.Insert(r.pending, 0, rootEntry{path: path, mount: m})
	return nil
}

// placePending places the entries, parents first, and closes their handles.
func (r *rootFS) placePending() error {
	slices.SortStableFunc(r.pending, func(a, b rootEntry) int { return cmp.Compare(a.path, b.path) })
	for _, entry := range r.pending {
		if err := place(entry); err != nil {
			return err
		}
	}
	var err error
	for _, entry := range r.pending {
		if entry.isEmptyFolder {
			err = errors.Join(err, entry.mount.restrict(unix.MOUNT_ATTR_RDONLY))
		}
		if !entry.isLink() {
			err = errors.Join(err, entry.mount.Close())
		}
	}
	r.pending = nil
	return err
}

// place puts an entry in the root. Inside a mount from the host its path exists
// already, so only the jail's own tmpfs gains files.
func place(entry rootEntry) error {
	_, err := os.Lstat(entry.path)
	if errors.Is(err, fs.ErrNotExist) {
		err = createPath(entry)
	}
	if err != nil || entry.isLink() {
		return err
	}
	return entry.mount.attach(entry.path)
}

// createPath makes an entry's link, or an empty folder or file for it to be mounted on.
func createPath(entry rootEntry) error {
	if err := os.MkdirAll(filepath.Dir(entry.path), 0o755); err != nil {
		return err
	}
	switch {
	case entry.isLink():
		return os.Symlink(entry.linkTarget, entry.path)
	case entry.mount.isDir():
		return os.Mkdir(entry.path, 0o755)
	default:
		return os.WriteFile(entry.path, nil, 0o644)
	}
}
