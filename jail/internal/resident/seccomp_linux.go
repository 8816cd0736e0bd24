package resident

import (
	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/linux/plan"
	"github.com/termjail/termjail/jail/internal/linux/seccomp"
	"github.com/termjail/termjail/jail/internal/linux/tree"
)

// The answers that the filter gives in place of the kernel.
var (
	notPermitted = seccomp.Refuse(unix.EPERM)
	accessDenied = seccomp.Refuse(unix.EACCES)
	// notImplemented makes programs fall back as they do on an older kernel.
	notImplemented = seccomp.Refuse(unix.ENOSYS)
	// pretendSuccess returns 0 without making the call.
	pretendSuccess = seccomp.Refuse(0)
)

// The ioctls that x/sys/unix does not name, as amd64 and arm64 encode them.
const (
	fioSetOwn       = 0x8901     // FIOSETOWN in <asm-generic/sockios.h>
	fsIocFsSetXattr = 0x401c5820 // FS_IOC_FSSETXATTR in <linux/fs.h>
	fsIocSetVersion = 0x40087602 // FS_IOC_SETVERSION in <linux/fs.h>
)

// The ioctls of <linux/btrfs.h> that make, change and destroy subvolumes. They are matched by
// their type and number, whatever the size of their argument.
const (
	ioctlTypeAndNumber = 0xffff
	btrfsIoctlType     = 0x94 << 8 // BTRFS_IOCTL_MAGIC

	btrfsIocSnapCreate     = btrfsIoctlType | 1
	btrfsIocSubvolCreate   = btrfsIoctlType | 14
	btrfsIocSnapDestroy    = btrfsIoctlType | 15
	btrfsIocSnapCreateV2   = btrfsIoctlType | 23
	btrfsIocSubvolCreateV2 = btrfsIoctlType | 24
	btrfsIocSubvolSetflags = btrfsIoctlType | 26
	btrfsIocSnapDestroyV2  = btrfsIoctlType | 63
)

// newFilter returns the seccomp rules for the spawner's thread, and so for every command. The
// first rule that fits a call decides, and a call that none fits is allowed. In each test, the
// first number is the position of the call's argument, from 0.
func newFilter(p plan.Plan, residentPID, spawnerTID int) *seccomp.Filter {
	f := &seccomp.Filter{}
	refuseEscapes(f)
	protectResident(f, p, uint32(residentPID))
	if p.Duties().IP || p.AllowsTCPByPort() {
		refuseUncheckedConnections(f)
	}
	if !p.Namespaces {
		limitSignals(f, p, uint32(residentPID), uint32(spawnerTID))
		refuseSharedIPC(f, p)
		refuseInodeSettings(f)
		refuseUncheckedDeviceOpens(f, p)
	}
	if !p.Namespaces || p.Duties().Writes {
		refuseUncheckedFileChanges(f, p)
	}
	// The resident process could not read the arguments or measure the memory of a process that is
	// not dumpable (see ptrace(2)). Ignoring the request exposes it only to the jail's other processes.
	f.On(unix.SYS_PRCTL, pretendSuccess, seccomp.Is(0, unix.PR_SET_DUMPABLE), seccomp.Is(1, 0))
	if p.Duties().Writes {
		// With a lease, a command could make the gate wait in open(2), and so stop every other command.
		// EINVAL is the answer of a file system without leases. See fcntl(2).
		f.On(unix.SYS_FCNTL, seccomp.Refuse(unix.EINVAL), seccomp.Is(1, unix.F_SETLEASE))
	}
	p.Duties().Route(f)
	// This comes last, because it refuses every socket that the broker does not make.
	limitSockets(f, p)
	return f
}

// refuseEscapes refuses the calls that lead out of any jail, or round this filter.
func refuseEscapes(f *seccomp.Filter) {
	// io_uring does the work of system calls without making them, so no filter sees it.
	f.OnAll(notImplemented, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER)
	// clone3 keeps its flags in memory, which a filter cannot read (CVE-2021-41133).
	f.On(unix.SYS_CLONE3, notImplemented)
	// Commands would share the keyrings of the user's session. See keyrings(7).
	f.OnAll(notImplemented, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY)

	// These change which files a process sees, by the old mount calls or the new (CVE-2021-41133).
	f.OnAll(notPermitted, unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_OPEN_TREE,
		unix.SYS_OPEN_TREE_ATTR, unix.SYS_MOVE_MOUNT, unix.SYS_FSOPEN, unix.SYS_FSCONFIG, unix.SYS_FSMOUNT,
		unix.SYS_FSPICK, unix.SYS_MOUNT_SETATTR, unix.SYS_SETNS)
	// A file handle names a file without a path, and so without the jail's mounts. See open_by_handle_at(2).
	f.On(unix.SYS_OPEN_BY_HANDLE_AT, notPermitted)
	// These look into the kernel or put code in it, and a command's work needs none of them.
	f.OnAll(notPermitted, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG,
		unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE,
		unix.SYS_KEXEC_LOAD, unix.SYS_KEXEC_FILE_LOAD)

	// A process has every capability in a user namespace of its own making, and can then make the others.
	const newNamespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
		unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
	f.On(unix.SYS_CLONE, notPermitted, seccomp.HasAny(0, newNamespaces))
	f.On(unix.SYS_UNSHARE, notPermitted, seccomp.HasAny(0, newNamespaces|unix.CLONE_NEWTIME))

	// These type into the user's terminal (CVE-2017-5226) or virtual console (CVE-2023-28100).
	refuseIoctls(f, unix.TIOCSTI, unix.TIOCLINUX)

	// A command's own seccomp listener would get the broker's calls if the broker died. EBUSY is
	// what the kernel answers while the broker lives. See seccomp(2).
	f.On(unix.SYS_SECCOMP, seccomp.Refuse(unix.EBUSY),
		seccomp.Is(0, unix.SECCOMP_SET_MODE_FILTER), seccomp.HasAny(1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER))
}

// faultSignals are those that Go's runtime takes for faults of its own, unless they come from a
// plain kill(2).
var faultSignals = []unix.Signal{
	unix.SIGILL, unix.SIGTRAP, unix.SIGBUS, unix.SIGFPE, unix.SIGSEGV, unix.SIGSTKFLT, unix.SIGSYS,
}

// protectResident keeps commands from crashing the resident process, or escaping its notice.
func protectResident(f *seccomp.Filter, p plan.Plan, residentPID uint32) {
	for _, signal := range faultSignals {
		sig := uint32(signal)
		f.On(unix.SYS_RT_SIGQUEUEINFO, notPermitted, seccomp.Is(1, sig))
		f.On(unix.SYS_RT_TGSIGQUEUEINFO, notPermitted, seccomp.Is(2, sig))
		f.On(unix.SYS_PIDFD_SEND_SIGNAL, notPermitted, seccomp.Is(1, sig))
		f.On(unix.SYS_FCNTL, notPermitted, seccomp.Is(1, unix.F_SETSIG), seccomp.Is(2, sig))
	}

	// Commands start in the session of the resident process. In its process group too, they could signal it
	// as one of their own.
	f.On(unix.SYS_SETPGID, notPermitted, seccomp.Is(1, residentPID))

	// A process must keep the resource limit that holds its tag. It may set only its own limits,
	// where the kernel would let it set those of any process of the user's. See prlimit(2).
	const self = 0
	onlyReadsLimit := seccomp.IsNull(2)
	f.On(unix.SYS_SETRLIMIT, notPermitted, seccomp.Is(0, tree.TagLimit))
	f.On(unix.SYS_PRLIMIT64, seccomp.Allow, onlyReadsLimit...)
	f.On(unix.SYS_PRLIMIT64, notPermitted, seccomp.Is(1, tree.TagLimit))
	if !p.Duties().Limits {
		f.On(unix.SYS_PRLIMIT64, notPermitted, seccomp.IsNot(0, self))
	}
}

func refuseIoctls(f *seccomp.Filter, requests ...uint32) {
	for _, request := range requests {
		f.On(unix.SYS_IOCTL, notPermitted, seccomp.Is(1, request))
	}
}

// socketFamily, socketType and socketProtocol test the arguments of socket(2) and socketpair(2).
func socketFamily(family uint32) seccomp.Test { return seccomp.Is(0, family) }

func socketType(sockType uint32) seccomp.Test {
	const withoutFlags = 0xf // leaves out SOCK_NONBLOCK and SOCK_CLOEXEC
	return seccomp.Masked(1, withoutFlags, sockType)
}

func socketProtocol(protocol uint32) seccomp.Test { return seccomp.Is(2, protocol) }

// limitSockets allows only the kinds of socket that another mechanism confines.
func limitSockets(f *seccomp.Filter, p plan.Plan) {
	limitUnixSockets(f, p)
	limitIPSockets(f, p, socketFamily(unix.AF_INET))
	limitIPSockets(f, p, socketFamily(unix.AF_INET6))

	// Programs list interfaces and sockets through netlink.
	netlink := socketFamily(unix.AF_NETLINK)
	f.On(unix.SYS_SOCKET, seccomp.Allow, netlink, socketProtocol(unix.NETLINK_ROUTE))
	f.On(unix.SYS_SOCKET, seccomp.Allow, netlink, socketProtocol(unix.NETLINK_SOCK_DIAG))
	// The rest includes AF_VSOCK, which leads from a virtual machine to its host, and so from WSL2
	// to Windows. See vsock(7).
	f.OnAll(seccomp.Refuse(unix.EAFNOSUPPORT), unix.SYS_SOCKET, unix.SYS_SOCKETPAIR)
}

func limitUnixSockets(f *seccomp.Filter, p plan.Plan) {
	family := socketFamily(unix.AF_UNIX)
	for _, sockType := range []uint32{unix.SOCK_STREAM, unix.SOCK_SEQPACKET} {
		// Such a pair is connected for good, so it reaches nothing else.
		f.On(unix.SYS_SOCKETPAIR, seccomp.Allow, family, socketType(sockType))
		if p.AllowsUnixStreams() {
			f.On(unix.SYS_SOCKET, seccomp.Allow, family, socketType(sockType))
		}
	}
	otherTypes := accessDenied
	if p.AllowsUnixDatagrams() {
		otherTypes = seccomp.Allow
	}
	f.On(unix.SYS_SOCKET, otherTypes, family)
	f.On(unix.SYS_SOCKETPAIR, otherTypes, family)
}

func limitIPSockets(f *seccomp.Filter, p plan.Plan, family seccomp.Test) {
	if !p.OfflineOnHostNetwork() {
		f.On(unix.SYS_SOCKET, seccomp.Allow, family)
		return
	}
	if p.AllowsTCP() {
		const defaultProtocol = 0
		stream := socketType(unix.SOCK_STREAM)
		f.On(unix.SYS_SOCKET, seccomp.Allow, family, stream, socketProtocol(defaultProtocol))
		f.On(unix.SYS_SOCKET, seccomp.Allow, family, stream, socketProtocol(unix.IPPROTO_TCP))
		// Landlock does not check Multipath TCP (https://github.com/landlock-lsm/linux/issues/54).
		// This error makes programs that try it fall back to plain TCP.
		f.On(unix.SYS_SOCKET, seccomp.Refuse(unix.EPROTONOSUPPORT), family, stream)
	}
	f.On(unix.SYS_SOCKET, accessDenied, family)
}

// refuseUncheckedConnections refuses the ways for an IP socket to reach an address that was not
// given to connect(2), where Landlock and the broker check it.
func refuseUncheckedConnections(f *seccomp.Filter) {
	// TCP Fast Open connects as it sends (https://github.com/landlock-lsm/linux/issues/41).
	unsupported := seccomp.Refuse(unix.EOPNOTSUPP)
	f.On(unix.SYS_SENDTO, unsupported, seccomp.HasAny(3, unix.MSG_FASTOPEN))
	f.On(unix.SYS_SENDMSG, unsupported, seccomp.HasAny(2, unix.MSG_FASTOPEN))
	f.On(unix.SYS_SENDMMSG, unsupported, seccomp.HasAny(3, unix.MSG_FASTOPEN))
	// A routing header sends packets elsewhere than to their address. Either option sets one.
	for _, option := range []uint32{unix.IPV6_RTHDR, unix.IPV6_2292PKTOPTIONS} {
		f.On(unix.SYS_SETSOCKOPT, notPermitted, seccomp.Is(1, unix.IPPROTO_IPV6), seccomp.Is(2, option))
	}
	// Joining a group sends a report to the network. See ip(7) and ipv6(7).
	for _, join := range []struct{ level, option uint32 }{
		{unix.IPPROTO_IP, unix.IP_ADD_MEMBERSHIP}, {unix.IPPROTO_IP, unix.IP_ADD_SOURCE_MEMBERSHIP},
		{unix.IPPROTO_IP, unix.MCAST_JOIN_GROUP}, {unix.IPPROTO_IP, unix.MCAST_JOIN_SOURCE_GROUP},
		{unix.IPPROTO_IPV6, unix.IPV6_JOIN_GROUP}, {unix.IPPROTO_IPV6, unix.IPV6_JOIN_ANYCAST},
		{unix.IPPROTO_IPV6, unix.MCAST_JOIN_GROUP}, {unix.IPPROTO_IPV6, unix.MCAST_JOIN_SOURCE_GROUP},
	} {
		f.On(unix.SYS_SETSOCKOPT, notPermitted, seccomp.Is(1, join.level), seccomp.Is(2, join.option))
	}
}

// limitSignals stands in for a PID namespace.
func limitSignals(f *seccomp.Filter, p plan.Plan, residentPID, spawnerTID uint32) {
	// Go's runtime preempts threads with SIGURG, which other programs ignore.
	// The spawner's thread sends it too, at times when the broker cannot run.
	f.On(unix.SYS_TGKILL, seccomp.Allow, seccomp.Is(2, uint32(unix.SIGURG)))
	const existenceCheck = 0 // kill(2) sends nothing for this signal
	f.On(unix.SYS_KILL, seccomp.Allow, seccomp.Is(1, existenceCheck))

	// The spawner's thread is in the commands' Landlock domain, so Landlock would
	// let them stop or kill the resident process through it.
	for _, call := range []seccomp.Call{unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_RT_SIGQUEUEINFO} {
		f.On(call, notPermitted, seccomp.Is(0, spawnerTID))
	}
	f.On(unix.SYS_TGKILL, notPermitted, seccomp.Is(0, residentPID))
	f.On(unix.SYS_RT_TGSIGQUEUEINFO, notPermitted, seccomp.Is(0, residentPID))
	// F_SETSIG chooses the signal that a descriptor's owner gets, which could be SIGKILL. See fcntl(2).
	f.On(unix.SYS_FCNTL, notPermitted, seccomp.Is(1, unix.F_SETSIG))

	// These name their target by a descriptor or in memory, either of which can change while the
	// broker looks. The last three set the owner of a descriptor. See fcntl(2) and socket(7).
	f.On(unix.SYS_PIDFD_SEND_SIGNAL, notImplemented)
	if p.ABI < plan.ABIScopes {
		f.On(unix.SYS_FCNTL, notPermitted, seccomp.Is(1, unix.F_SETOWN_EX))
		refuseIoctls(f, fioSetOwn, unix.SIOCSPGRP)
	}
}

// refuseSharedIPC stands in for an IPC namespace. System V objects and POSIX message queues would
// be shared with the user's other programs. See sysvipc(7).
func refuseSharedIPC(f *seccomp.Filter, p plan.Plan) {
	if !p.Duties().Substitutes {
		f.OnAll(notImplemented, unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL)
	}
	f.OnAll(notImplemented, unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
		unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK)
}

// refuseInodeSettings stands in for read-only mounts. The owner of a file can use these ioctls through
// a descriptor that is open only for reading, and neither Landlock nor the broker checks them.
func refuseInodeSettings(f *seccomp.Filter) {
	f.On(unix.SYS_FILE_SETATTR, notImplemented)
	refuseIoctls(f,
		unix.FS_IOC_SETFLAGS,              // sets inode flags; see ioctl_iflags(2)
		fsIocFsSetXattr,                   // sets inode flags and the project id
		fsIocSetVersion,                   // sets the inode's generation
		unix.FS_IOC_ENABLE_VERITY,         // makes a file read-only for good
		unix.FS_IOC_SET_ENCRYPTION_POLICY, // encrypts an empty folder
	)
}

// refuseUncheckedFileChanges refuses the ways to change a file or a folder that pass neither Landlock
// nor the broker. It is for a jail in which mounts do not keep commands from all that they must not change.
func refuseUncheckedFileChanges(f *seccomp.Filter, p plan.Plan) {
	f.OnAll(notImplemented, unix.SYS_SETXATTRAT, unix.SYS_REMOVEXATTRAT)
	// These create and delete entries of a folder without the calls that Landlock checks.
	for _, request := range []uint32{
		btrfsIocSnapCreate, btrfsIocSubvolCreate, btrfsIocSnapDestroy,
		btrfsIocSnapCreateV2, btrfsIocSubvolCreateV2, btrfsIocSubvolSetflags, btrfsIocSnapDestroyV2,
	} {
		f.On(unix.SYS_IOCTL, notPermitted, seccomp.Masked(1, ioctlTypeAndNumber, request))
	}
	if p.ABI == 0 || p.ABI >= plan.ABITruncate {
		return
	}
	// Linux truncates a file even when it is opened only for reading. See NOTES in open(2).
	refuseOpen(f, unix.O_ACCMODE|unix.O_TRUNC, unix.O_RDONLY|unix.O_TRUNC)
	refuseOpen(f, unix.O_ACCMODE, ioctlOnly)
	if !p.Duties().Metadata && !p.Duties().Writes {
		f.On(unix.SYS_TRUNCATE, notPermitted)
	}
}

// ioctlOnly is the access mode that opens a file for neither reading nor writing, but for ioctls (see
// NOTES in open(2)). Landlock allows every such open.
const ioctlOnly = unix.O_ACCMODE

// refuseUncheckedDeviceOpens is for the Landlock ABIs that do not check ioctls.
func refuseUncheckedDeviceOpens(f *seccomp.Filter, p plan.Plan) {
	if p.ABI > 0 && p.ABI < plan.ABIIoctl {
		refuseOpen(f, unix.O_ACCMODE, ioctlOnly)
	}
}

// refuseOpen refuses to open a file with some flags.
func refuseOpen(f *seccomp.Filter, mask, flags uint32) {
	f.On(seccomp.Open, accessDenied, seccomp.Masked(1, mask, flags))
	f.On(unix.SYS_OPENAT, accessDenied, seccomp.Masked(2, mask, flags))
	// openat2 keeps its flags in memory, which a filter cannot read.
	f.On(unix.SYS_OPENAT2, notImplemented)
}
