package gate

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A call is a system call, with a generator for each of its arguments.
type call struct {
	name      string
	number    uintptr
	arguments []generator
}

func newCall(name string, number uintptr, arguments ...generator) call {
	return call{name, number, arguments}
}

// opens reports whether the call returns a descriptor.
func (c call) opens() bool { return strings.HasPrefix(c.name, "open") || c.name == "creat" }

func (c call) takesOpenFile() bool {
	return slices.Contains([]string{"fchmod", "fsetxattr", "fremovexattr"}, c.name)
}

var (
	atFlags     = flagsOf(unix.AT_SYMLINK_NOFOLLOW, unix.AT_EMPTY_PATH)
	renameFlags = flagsOf(unix.RENAME_NOREPLACE, unix.RENAME_EXCHANGE)
	linkFlags   = flagsOf(unix.AT_SYMLINK_FOLLOW)
	nanoseconds = timesWith(0, 5, 999_999_999, unix.UTIME_NOW, unix.UTIME_OMIT, unix.UTIME_OMIT, -1)
)

// allCalls is what a round draws from. A call that is listed twice is drawn twice as often.
var allCalls = slices.Concat(olderCalls, []call{
	newCall("openat", unix.SYS_OPENAT, dir, path, openFlags, mode),
	newCall("openat", unix.SYS_OPENAT, dir, path, openFlags, mode),
	newCall("openat", unix.SYS_OPENAT, dir, path, openFlags, mode),
	newCall("openat2", unix.SYS_OPENAT2, dir, path, openHow, openHowSize),
	newCall("openat2", unix.SYS_OPENAT2, dir, path, openHow, openHowSize),
	newCall("mkdirat", unix.SYS_MKDIRAT, dir, path, mode),
	newCall("mknodat", unix.SYS_MKNODAT, dir, path, nodeMode, oneOf(0)),
	newCall("symlinkat", unix.SYS_SYMLINKAT, linkTarget, dir, path),
	newCall("renameat", unix.SYS_RENAMEAT, dir, path, dir, path),
	newCall("renameat2", unix.SYS_RENAMEAT2, dir, path, dir, path, renameFlags),
	newCall("renameat2", unix.SYS_RENAMEAT2, dir, path, dir, path, renameFlags),
	newCall("linkat", unix.SYS_LINKAT, dir, path, dir, path, linkFlags),
	newCall("linkat", unix.SYS_LINKAT, dir, path, dir, path, linkFlags),
	newCall("unlinkat", unix.SYS_UNLINKAT, dir, path, flagsOf(unix.AT_REMOVEDIR)),
	newCall("truncate", unix.SYS_TRUNCATE, path, length),
	newCall("ftruncate", unix.SYS_FTRUNCATE, descriptor, length),
	newCall("fchmod", unix.SYS_FCHMOD, descriptor, mode),
	newCall("fchmodat", unix.SYS_FCHMODAT, dir, path, mode),
	newCall("fchmodat2", unix.SYS_FCHMODAT2, dir, pathOrEmpty, mode, atFlags),
	newCall("fchown", unix.SYS_FCHOWN, descriptor, owner, owner),
	newCall("fchownat", unix.SYS_FCHOWNAT, dir, pathOrEmpty, owner, owner, atFlags),
	newCall("utimensat", unix.SYS_UTIMENSAT, dir, pathOrNull, nanoseconds, atFlags),
	newCall("setxattr", unix.SYS_SETXATTR, path, attributeName, attributeValue, attributeSize, attributeFlags),
	newCall("lsetxattr", unix.SYS_LSETXATTR, path, attributeName, attributeValue, attributeSize, attributeFlags),
	newCall("fsetxattr", unix.SYS_FSETXATTR, descriptor, attributeName, attributeValue, attributeSize, attributeFlags),
	newCall("removexattr", unix.SYS_REMOVEXATTR, path, attributeName),
	newCall("lremovexattr", unix.SYS_LREMOVEXATTR, path, attributeName),
	newCall("fremovexattr", unix.SYS_FREMOVEXATTR, descriptor, attributeName),
	newCall("bind", unix.SYS_BIND, socket, socketAddress, socketAddressSize),
	newCall("umask", unix.SYS_UMASK, umask),
	newCall("fchdir", unix.SYS_FCHDIR, workingFolder),
})
