package gate

import "golang.org/x/sys/unix"

var microseconds = timesWith(0, 5, 5, 999_999, 999_999, 1_000_000, -1)

// olderCalls are those that newer architectures have only in the form that takes a folder's descriptor.
var olderCalls = []call{
	newCall("open", unix.SYS_OPEN, path, openFlags, mode),
	newCall("open", unix.SYS_OPEN, path, openFlags, mode),
	newCall("creat", unix.SYS_CREAT, path, mode),
	newCall("mkdir", unix.SYS_MKDIR, path, mode),
	newCall("mknod", unix.SYS_MKNOD, path, nodeMode, oneOf(0)),
	newCall("symlink", unix.SYS_SYMLINK, linkTarget, path),
	newCall("rename", unix.SYS_RENAME, path, path),
	newCall("link", unix.SYS_LINK, path, path),
	newCall("unlink", unix.SYS_UNLINK, path),
	newCall("rmdir", unix.SYS_RMDIR, path),
	newCall("chmod", unix.SYS_CHMOD, path, mode),
	newCall("chown", unix.SYS_CHOWN, path, owner, owner),
	newCall("lchown", unix.SYS_LCHOWN, path, owner, owner),
	newCall("utime", unix.SYS_UTIME, path, timesWith(7)),
	newCall("utimes", unix.SYS_UTIMES, path, microseconds),
	newCall("futimesat", unix.SYS_FUTIMESAT, dir, pathOrNull, microseconds),
}
