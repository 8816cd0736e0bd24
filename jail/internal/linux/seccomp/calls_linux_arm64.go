package seccomp

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

// These are the old system calls that this CPU has only in their *at forms, such as fchmodat.
const (
	Open      = Absent
	Creat     = Absent
	Mkdir     = Absent
	Mknod     = Absent
	Rmdir     = Absent
	Unlink    = Absent
	Rename    = Absent
	Link      = Absent
	Symlink   = Absent
	Chmod     = Absent
	Chown     = Absent
	Lchown    = Absent
	Utime     = Absent
	Utimes    = Absent
	Futimesat = Absent
)
