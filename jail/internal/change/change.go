// Package change describes the changes to files that pass the write gate. It is plain data, shared by
// the broker that makes a change, the guard that judges it, and the record of who made it.
package change

import (
	"io/fs"
	"os"
)

// A Kind is what a system call does to a path.
type Kind int

// The kinds of change.
const (
	// Open opens a file for writing, and may create or empty it.
	Open Kind = iota + 1
	// Truncate sets the length of a file.
	Truncate
	// Chmod sets the mode of a file or a folder.
	Chmod
	// SetAttribute sets an owner, a time or an extended attribute.
	SetAttribute
	// MakeFolder makes a folder.
	MakeFolder
	// MakeSymlink makes a symbolic link.
	MakeSymlink
	// MakeNode makes a FIFO, a socket or an empty file.
	MakeNode
	// Link gives the file at From another name.
	Link
	// Rename moves what is at From, and may replace what is at Path.
	Rename
	// Exchange swaps what is at From with what is at Path.
	Exchange
	// Remove removes anything but a folder.
	Remove
	// RemoveFolder removes an empty folder.
	RemoveFolder
)

// A Change is one system call of a command, with its paths resolved.
type Change struct {
	// Command is the number of the command that the calling process descends from.
	Command uint32
	Kind    Kind
	// Path and From are absolute and hold no links. From is set for Link, Rename and Exchange. One of the
	// two may lie outside the user's folders.
	Path, From string
	// Old is what lies at Path before the change, and Source is what lies at From.
	Old, Source File

	// Flags are those of open(2) for Open, and those of renameat2(2) for Rename.
	Flags int
	// Mode holds the permissions that Chmod sets, or that a new file gets.
	Mode fs.FileMode
	// Target is the content of the link for MakeSymlink.
	Target string
	// Length is for Truncate.
	Length int64
}

// A File is what lstat(2) says of a path. The zero File means that nothing is there.
type File struct {
	Exists        bool
	Mode          fs.FileMode
	Device, Inode uint64
	Links         uint64
	Size          int64
	// Changed is the change time, in Unix nanoseconds.
	Changed int64
}

// A Verdict is the guard's answer to a change. The zero Verdict lets it be made as it was asked for.
type Verdict struct {
	// Answered means that the guard has dealt with the change, so the system call is not made.
	// The command then gets Err, or else success.
	Answered bool
	Err      error
	// Substitute, for an Open that is Answered, is the file that the command gets. The broker closes it.
	Substitute *os.File
	// Confirm, if set, is called once the system call has succeeded. If it returns an error, it has
	// taken the change back, and the command gets that error.
	Confirm func() error
}
