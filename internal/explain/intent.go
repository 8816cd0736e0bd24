package explain

import (
	"slices"
	"strings"
)

// An intent is what a command wanted of a file.
type intent int

const (
	reading intent = iota
	// readingOrWriting is for an error that is worded alike for both, as Go's are.
	readingOrWriting
	writing
	// removing is for taking a file out of its folder, which needs the right to change that folder.
	removing
)

func (i intent) changes() bool { return i == writing || i == removing }

// removingWords are like writingWords, for an error that shows an attempt to move or remove the file.
var removingWords = []string{"remov", "unlink", "rmdir", "renam", "move"}

// writingWords are words, or their stems, by which an error shows that a change was attempted.
var writingWords = []string{
	"creat", "touch", "mkdir", "writ", " lock", "chmod", "chown",
	"set-content", "add-content", "out-file", "new-item", "changing ", "setting ", "truncat", "nonexistent", "tee:",
	"couldn't open temporary", "output file",
}

// writingCode matches Python or JavaScript that changes a file, in a command or in a stack trace.
var writingCode = lazyRegexp(`,\s*(mode\s*=\s*)?\\?['"][wax]b?\+?\\?['"]|write_(text|bytes)|(write|append)File|` +
	`makedirs|\.(mkdir|touch|unlink|remove)\(`)

// intentOf guesses what the command wanted of the file that the error in l calls name.
func (d *diagnosis) intentOf(l line, name string) intent {
	// The name is left out, so that a file called "remove" does not pass for a verb.
	message := newLine(strings.ReplaceAll(l.text, name, ""))
	// Go, Node, Python and Rust report a failed open without saying what it was for.
	isAmbiguous := message.has("open ", "[errno", "os error") && !message.has("cannot open", "can't open")
	switch {
	case message.has(removingWords...), slices.Contains(d.commandLine().removed, name):
		return removing
	case message.has(writingWords...), d.commandLine().writesTo(name):
		return writing
	case !isAmbiguous:
		return reading
	case writingCode().MatchString(d.Command), writingCode().MatchString(d.Stderr):
		return writing
	case message.has("[errno 2]", "enoent"):
		return reading
	default:
		return readingOrWriting
	}
}
