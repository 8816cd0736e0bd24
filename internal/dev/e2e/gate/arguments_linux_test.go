package gate

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

type argumentKind int

const (
	otherArgument argumentKind = iota
	descriptorArgument
	pathArgument
)

// An argument is a number, or else the address of some data.
type argument struct {
	kind  argumentKind
	text  string
	value int
	data  []byte
	// path is set for a pathArgument.
	path string
}

// A generator draws one argument of a call.
type generator func(r *round) argument

func (a argument) register() uintptr {
	if a.data != nil {
		return uintptr(unsafe.Pointer(&a.data[0]))
	}
	return uintptr(a.value)
}

func number(value int) argument { return argument{text: fmt.Sprintf("%#o", value), value: value} }

func cString(s string) argument { return argument{text: strconv.Quote(s), data: append([]byte(s), 0)} }

func words(values ...int64) argument {
	data, _ := binary.Append(nil, binary.NativeEndian, values) // a slice of int64 always has a fixed size
	return argument{text: fmt.Sprintf("%#o", values), data: data}
}

var (
	null       = argument{text: "NULL"}
	badAddress = argument{text: "a bad address", value: 1}
)

// oneOf returns a generator of one of these numbers.
func oneOf(values ...int) generator {
	return func(r *round) argument { return number(pick(r, values...)) }
}

// flagsOf returns a generator of any of these flags, and now and then of one that no call knows.
func flagsOf(flags ...int) generator {
	const unknownFlag = 1 << 29
	return func(r *round) argument {
		value := r.drawFlags(3, flags...)
		if r.oneIn(30) {
			value |= unknownFlag
		}
		return number(value)
	}
}

// drawFlags sets each flag once in n times.
func (r *round) drawFlags(n int, flags ...int) int {
	value := 0
	for _, flag := range flags {
		if r.oneIn(n) {
			value |= flag
		}
	}
	return value
}

func path(r *round) argument {
	drawn := r.expand.Replace(r.drawPath())
	arg := cString(drawn)
	if r.oneIn(100) {
		arg, drawn = pick(r, null, badAddress), ""
	}
	arg.kind, arg.path = pathArgument, drawn
	return arg
}

// pathOrEmpty is for a call that takes AT_EMPTY_PATH.
func pathOrEmpty(r *round) argument {
	if r.oneIn(5) {
		return cString("")
	}
	return path(r)
}

// pathOrNull is for a call in which a null path means the descriptor.
func pathOrNull(r *round) argument {
	if r.oneIn(5) {
		return null
	}
	return pathOrEmpty(r)
}

func descriptor(r *round) argument {
	fd := folderFD + r.IntN(closedFD+1-folderFD)
	if r.oneIn(30) {
		fd = -1
	}
	return descriptorNumber(fd)
}

func descriptorNumber(fd int) argument {
	return argument{kind: descriptorArgument, text: strconv.Itoa(fd), value: fd}
}

// dir draws the descriptor that a path starts from.
func dir(r *round) argument {
	switch {
	case r.oneIn(8):
		return descriptor(r)
	case r.oneIn(3):
		return descriptorNumber(pick(r, folderFD, pathFD, pathFD, deepFD, tempFD))
	}
	return descriptorNumber(unix.AT_FDCWD)
}

func openFlags(r *round) argument {
	flags := pick(r, unix.O_RDONLY, unix.O_WRONLY, unix.O_WRONLY, unix.O_RDWR, unix.O_RDWR)
	flags |= r.drawFlags(2, unix.O_CREAT, unix.O_CLOEXEC)
	flags |= r.drawFlags(5, unix.O_EXCL, unix.O_TRUNC, unix.O_APPEND, unix.O_NOFOLLOW, unix.O_NONBLOCK)
	flags |= r.drawFlags(30, unix.O_ACCMODE, unix.O_DIRECTORY, unix.O_PATH, unix.O_TMPFILE, unix.O_NOATIME,
		unix.O_NOCTTY, unix.O_DIRECT, unix.O_ASYNC, 1<<29)
	flags |= r.drawFlags(200, unix.O_SYNC, unix.O_DSYNC) // these are rare because they wait for the disk
	if r.oneIn(15) {
		flags = flags&^unix.O_CREAT | unix.O_TMPFILE
	}
	return number(flags)
}

// openHow draws the struct open_how of openat2(2).
func openHow(r *round) argument {
	flags, permissions := openFlags(r).value, mode(r).value
	if flags&unix.O_CREAT == 0 && !r.oneIn(10) {
		permissions = 0
	}
	// With RESOLVE_NO_MAGICLINKS alone, the gate may refuse a path through /proc/self/fd with ENOENT for ELOOP.
	resolve := r.drawFlags(8, unix.RESOLVE_BENEATH, unix.RESOLVE_IN_ROOT|unix.RESOLVE_NO_MAGICLINKS,
		unix.RESOLVE_NO_SYMLINKS, unix.RESOLVE_NO_XDEV)
	if r.oneIn(40) {
		return badAddress
	}
	return words(int64(flags), int64(permissions), int64(resolve), pick[int64](r, 0, 0, 1))
}

var (
	openHowSize = oneOf(24, 24, 24, 24, 24, 24, 24, 32, 32, 8, 1<<20)
	length      = oneOf(0, 0, 3, 100, -1)
)

func mode(r *round) argument {
	drawn := pick(r, 0o777, 0o777, 0o755, 0o755, 0o700, 0o666, 0o644, 0o555, 0o200, 0, 0o2775, 0o7777, 0o170755)
	return number(drawn | r.keptBits)
}

func umask(r *round) argument {
	return number(pick(r, 0, 0o022, 0o022, 0o027, 0o077, 0o277, 0o777) &^ r.keptBits)
}

func nodeMode(r *round) argument {
	kind := pick(r, 0, unix.S_IFREG, unix.S_IFIFO, unix.S_IFIFO, unix.S_IFSOCK, unix.S_IFDIR, unix.S_IFLNK)
	return number(kind | mode(r).value&^unix.S_IFMT)
}

func linkTarget(r *round) argument {
	target := path(r)
	target.kind = otherArgument
	return target
}

func owner(r *round) argument {
	return pick(r, number(-1), number(-1), number(unix.Getuid()), number(unix.Getuid()), number(12345))
}

// timesWith returns a generator of two times, whose fractions of a second are among those given.
func timesWith(fractions ...int64) generator {
	return func(r *round) argument {
		if r.oneIn(5) {
			return pick(r, null, null, null, badAddress)
		}
		return words(r.Int64N(1000), pick(r, fractions...), r.Int64N(1000), pick(r, fractions...))
	}
}

func attributeName(r *round) argument {
	if r.oneIn(6) {
		return pick(r, cString(""), cString("trusted.a"), cString("a"), cString("user."+longestName), badAddress)
	}
	return cString(pick(r, "user.a", "user.a", "user.b"))
}

func attributeValue(r *round) argument {
	if r.oneIn(20) {
		return pick(r, null, badAddress)
	}
	return cString("value")
}

var (
	attributeSize  = oneOf(5, 5, 5, 5, 5, 1, 0, 1<<20)
	attributeFlags = flagsOf(unix.XATTR_CREATE, unix.XATTR_REPLACE)
)

// socketFD is the descriptor that bind is tried on.
const socketFD = closedFD + 1

// socket makes socketFD a new Unix socket. Now and then it leaves the last one, which may be bound.
func socket(r *round) argument {
	if !r.oneIn(8) {
		fd, _ := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0) // if this fails, no bind succeeds
		_ = unix.Dup3(fd, socketFD, 0)
		_ = unix.Close(fd)
	}
	fd := pick(r, socketFD, socketFD, socketFD, socketFD, socketFD, socketFD, readFD, closedFD)
	return argument{text: strconv.Itoa(fd), value: fd}
}

// socketAddress draws a struct sockaddr_un with a path. Without one, it would name an abstract socket.
func socketAddress(r *round) argument {
	arg := path(r)
	if arg.path == "" || len(arg.path) > unix.SizeofSockaddrUnix {
		return badAddress
	}
	arg.data = binary.NativeEndian.AppendUint16(nil, unix.AF_UNIX)
	arg.data = append(arg.data, arg.path+strings.Repeat("\x00", unix.SizeofSockaddrUnix)...)
	return arg
}

var socketAddressSize = oneOf(unix.SizeofSockaddrUnix, unix.SizeofSockaddrUnix, unix.SizeofSockaddrUnix-1, 1, 111)

// workingFolder draws a descriptor for fchdir.
func workingFolder(r *round) argument {
	return descriptorNumber(pick(r, pathFD, pathFD, pathFD, pathFD, pathFD, pathFD, pathFD, pathFD,
		folderFD, deepFD, removedFolderFD, tempFD))
}
