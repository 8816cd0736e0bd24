package seccomp

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// These are the old system calls that newer CPUs have only in their *at forms, such as fchmodat.
const (
	Open      Call = unix.SYS_OPEN
	Creat     Call = unix.SYS_CREAT
	Mkdir     Call = unix.SYS_MKDIR
	Mknod     Call = unix.SYS_MKNOD
	Rmdir     Call = unix.SYS_RMDIR
	Unlink    Call = unix.SYS_UNLINK
	Rename    Call = unix.SYS_RENAME
	Link      Call = unix.SYS_LINK
	Symlink   Call = unix.SYS_SYMLINK
	Chmod     Call = unix.SYS_CHMOD
	Chown     Call = unix.SYS_CHOWN
	Lchown    Call = unix.SYS_LCHOWN
	Utime     Call = unix.SYS_UTIME
	Utimes    Call = unix.SYS_UTIMES
	Futimesat Call = unix.SYS_FUTIMESAT
)
