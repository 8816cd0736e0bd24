package resident

// The jail's user namespace maps only the user, so there root's files seem to belong to nobody. Ssh
// refuses to start if its config includes a file that belongs to neither root nor the user. So the
// jail shows each such file as a read-only copy, which is the user's.

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/base/paths"
)

const (
	sshFolder = "/etc/ssh"
	// maxSSHFiles and maxSSHFileSize bound the memory that the copies take.
	maxSSHFiles    = 128
	maxSSHFileSize = 256 << 10
)

// copySSHIncludes mounts the copies. It runs inside the finished root, and so copies only what commands
// can read anyway. It skips a file that it cannot copy, since then only ssh fails.
func (r *rootFS) copySSHIncludes() {
	if os.Geteuid() == 0 {
		return
	}
	files := []string{sshFolder + "/ssh_config"}
	// The list grows as the files are read.
	for i := 0; i < len(files) && i < maxSSHFiles; i++ {
		content, isOthers := readOthersFile(files[i])
		if !isOthers {
			continue
		}
		for _, included := range sshIncludes(string(content)) {
			if !slices.Contains(files, included) {
				files = append(files, included)
			}
		}
		// Ssh does not check the owner of the first file.
		if i > 0 {
			_ = r.mountCopy(files[i], "ssh-"+strconv.Itoa(i), content)
		}
	}
}

// readOthersFile reads a regular file on a read-only mount that is another user's, and that only its
// owner can write.
func readOthersFile(path string) (content []byte, isOthers bool) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	var stat unix.Stat_t
	var fs unix.Statfs_t
	if unix.Fstat(int(file.Fd()), &stat) != nil || unix.Fstatfs(int(file.Fd()), &fs) != nil {
		return nil, false
	}
	isPlain := stat.Mode&(unix.S_IFMT|unix.S_IWGRP|unix.S_IWOTH) == unix.S_IFREG && stat.Size <= maxSSHFileSize
	if !isPlain || int(stat.Uid) == os.Geteuid() || fs.Flags&unix.ST_RDONLY == 0 {
		return nil, false
	}
	content, err = io.ReadAll(io.LimitReader(file, maxSSHFileSize))
	return content, err == nil
}

// sshIncludes returns the real paths of the files that a system-wide config includes. See Include in
// ssh_config(5).
func sshIncludes(config string) (included []string) {
	for line := range strings.Lines(config) {
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n=\"'", r) })
		if len(words) == 0 || !strings.EqualFold(words[0], "Include") {
			continue
		}
		for _, glob := range words[1:] {
			matches, _ := filepath.Glob(paths.From(sshFolder, glob))
			included = append(included, paths.RealAll(matches)...)
		}
	}
	return included
}

// mountCopy puts content in the place of a file, read-only. name is that of the copy in residentDir.
func (r *rootFS) mountCopy(path, name string, content []byte) error {
	fd, err := unix.Openat(r.residentMount.fd(), name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o444)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), name)
	defer file.Close()
	if _, err := file.Write(content); err != nil {
		return err
	}
	m, err := r.residentMount.bind(name, noSuidOrDevices|unix.MOUNT_ATTR_RDONLY)
	if err != nil {
		return err
	}
	return m.attachAndClose(path)
}
