package gate

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

var longestName = strings.Repeat("x", unix.NAME_MAX)

// links are the symbolic links that a round starts with.
var links = []struct{ name, target string }{
	{"to-f", "f"},
	{"to-d", "d"},
	{"to-link", "to-f"},
	{"d/to-f", "../f"},
	{"absolute", "$WS/$ROUND/g"},
	{"dangling", "new"},
	{"dangling-slash", "new2/"},
	{"loop", "loop"},
	{"to-temp", "$TMP/$ROUND"},
	{"to-temp-new", "$TMP/$ROUND/new"},
	{"to-fd", fdPath(writeFD)},
	{"to-self", "/proc/self"},
	{"$TMP/$ROUND/to-d", "$WS/$ROUND/d"},
	{"$TMP/$ROUND/to-f", "$WS/$ROUND/f"},
	{"$TMP/$ROUND/dangling", "$WS/$ROUND/new"},
}

// drawPath returns a path with $WS and the like not yet filled in. Most are plain, so that most calls
// come as far as the file.
func (r *round) drawPath() string {
	switch {
	case r.oneIn(40):
		return r.drawOddPath()
	case r.oneIn(14):
		return r.drawDescriptorPath()
	case r.oneIn(3):
		return r.drawFolder() + "/" + pick(r, "f", "d", "new", "new2", "to-f", "to-d", "dangling") + r.drawEnding()
	}
	return r.drawName() + r.drawEnding()
}

func (r *round) drawName() string {
	if r.oneIn(3) {
		return pick(r, "to-f", "to-d", "to-link", "absolute", "dangling", "dangling-slash", "loop", "to-temp-new",
			"to-fd", "fifo", "readonly", "setgid", "unwritable", "unsearchable")
	}
	return pick(r, "f", "f", "g", "d", "empty", "new", "new", "new2", "new3")
}

func (r *round) drawFolder() string {
	if r.oneIn(2) {
		return pick(r, "d", "d/d", ".", "setgid", "to-d", "$WS/$ROUND", "$TMP/$ROUND")
	}
	return pick(r, "unwritable", "unsearchable", "f", "new", "loop", "dangling", "d/..", "to-d/../d/", "to-temp",
		"$TMP/$ROUND/to-d", "$OUT", "/proc/self/cwd", "to-self/cwd", "/proc/self/root$WS/$ROUND",
		fdPath(folderFD), fdPath(deepFD), fdPath(removedFolderFD), "/dev/fd/"+strconv.Itoa(pathFD))
}

func (r *round) drawEnding() string {
	if r.oneIn(8) {
		return pick(r, "/", "/", "//", "/.", "/..", "/./")
	}
	return ""
}

// drawDescriptorPath returns a path that leads to one of the process's descriptors.
func (r *round) drawDescriptorPath() string {
	if r.oneIn(6) {
		return "/dev/stderr"
	}
	folder := pick(r, "/proc/self/fd/", "/proc/thread-self/fd/", "/dev/fd/", "to-self/fd/", "//proc/./self//fd/")
	return folder + strconv.Itoa(folderFD+r.IntN(closedFD+1-folderFD)) + r.drawEnding()
}

// drawOddPath returns a path that is at a limit, or has no last name.
func (r *round) drawOddPath() string {
	longestPath := strings.Repeat("./", (unix.PathMax-len("new"))/2) + "new"
	return pick(r, "", "", ".", "..", "./", "d/$LONGEST", "$LONGESTx", "$LONGESTx/f", "new/$LONGESTx",
		longestPath, longestPath+"2", "new (deleted)", "new\n\xff")
}
