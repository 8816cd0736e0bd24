package guard

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/base/files"
)

// newStandIn makes an entry of the scratch folder that is to be mounted on one secret file, and returns its name.
func (m *bindMounter) newStandIn(content version) (string, error) {
	m.serial++
	entry := "stand-in-" + strconv.Itoa(m.serial)
	if err := create(m.scratch, entry, content); err != nil {
		return "", err
	}
	info, err := files.Stat(m.scratch, entry)
	if err == nil {
		m.standIns[info.ID] = entry
	}
	return entry, err
}

// setStandIn changes an entry in place, since its mount would not follow a rename. It is cut to length last, so
// that no reader finds it empty.
func (m *bindMounter) setStandIn(entry string, mode os.FileMode, content version) error {
	// An unchanged file keeps its times, so that git need not read it again, and no dev server restarts.
	if old, _ := os.ReadFile(procPath(m.scratch) + "/" + entry); mode == content.mode && string(old) == content.data {
		return nil
	}
	f, err := m.openStandIn(entry)
	if err != nil {
		return err
	}
	_, err = f.WriteString(content.data)
	return errors.Join(err, f.Truncate(int64(len(content.data))), f.Chmod(content.mode), f.Close())
}

func (m *bindMounter) openStandIn(entry string) (*os.File, error) {
	info, err := files.Stat(m.scratch, entry)
	if err != nil {
		return nil, err
	}
	const ownerWrites = 0o200
	if err := unix.Fchmodat(fd(m.scratch), entry, uint32(info.Mode.Perm()|ownerWrites), 0); err != nil {
		return nil, err
	}
	return files.Open(m.scratch, entry, files.Writing)
}

func (m *bindMounter) emptyStandIn(name string) (f *os.File, err error) {
	err = inspect(name, func(_ *os.File, info files.Info) (err error) {
		entry, found := m.standIns[info.ID]
		if !found {
			return unix.EEXIST
		}
		if f, err = m.openStandIn(entry); err != nil {
			return err
		}
		return f.Truncate(0)
	})
	return f, err
}

func (*bindMounter) describe(name string) (seen files.Info, err error) {
	err = inspect(name, func(_ *os.File, info files.Info) error {
		seen = info
		return nil
	})
	return seen, err
}
