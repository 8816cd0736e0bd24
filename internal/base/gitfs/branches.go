package gitfs

import (
	"bytes"
	"encoding/hex"
	"strings"
)

const (
	// maxBranches bounds the branches that are read, and the files and folders that are looked at for them.
	maxBranches = 256
	// maxRef bounds a branch's file or line, which holds one commit and at most one name.
	maxRef      = 1024
	headsPrefix = "refs/heads/"
)

// Branches returns the commits of the local branches, in hexadecimal, by their names.
func (r *Repository) Branches() map[string]string {
	branches := r.looseBranches()
	r.addPackedBranches(branches)
	return branches
}

// looseBranches returns the branches that have a file of their own.
func (r *Repository) looseBranches() map[string]string {
	branches := map[string]string{}
	queue := []string{strings.TrimSuffix(headsPrefix, "/")}
	for seen := 0; seen < len(queue) && seen < maxBranches; seen++ {
		if text, err := r.open.ReadFile(r.Common+"/"+queue[seen], maxRef); err == nil {
			branches[queue[seen]] = trimLineEnd(text)
		} else if dir, err := r.open(r.Common + "/" + queue[seen]); err == nil {
			names, _ := dir.Readdirnames(maxBranches)
			for _, name := range names {
				queue = append(queue, queue[seen]+"/"+name)
			}
			_ = dir.Close()
		}
	}
	return branches
}

// addPackedBranches adds the branches in packed-refs. A branch's own file takes precedence.
func (r *Repository) addPackedBranches(branches map[string]string) {
	packed, _ := r.open.ReadFile(r.Common+"/packed-refs", MaxText)
	for line := range strings.Lines(string(packed)) {
		if len(line) > maxRef {
			continue
		}
		// Without the clone, a branch would keep the whole file in memory.
		commit, name, _ := strings.Cut(strings.Clone(strings.TrimSpace(line)), " ")
		if strings.HasPrefix(name, headsPrefix) && branches[name] == "" && len(branches) < maxBranches {
			branches[name] = commit
		}
	}
}

// Branch returns the full name of the branch that is checked out. If HEAD is detached, it returns
// the commit, which is the name of no branch.
func (r *Repository) Branch() string {
	text, _ := r.open.ReadFile(r.Dir+"/HEAD", MaxText)
	return strings.TrimPrefix(trimLineEnd(text), "ref: ")
}

// A File is what a commit has at a path. The zero File stands for nothing.
type File struct {
	// Mode is git's, such as 100644, and ID the raw name of the content.
	Mode, ID string
}

// FileAt looks a path up in a commit. Every object on the way is checked against its
// name, so the answer depends on the commit's name alone.
func (r *Repository) FileAt(commit, path string) (File, error) {
	size := r.newHash().Size()
	content, err := r.readCommit(commit)
	if err != nil {
		return File{}, err
	}
	// A commit's first line names its top folder.
	line, _, _ := bytes.Cut(bytes.TrimPrefix(content, []byte("tree ")), []byte{'\n'})
	topID, _ := hex.DecodeString(string(line))
	if len(topID) != size {
		return File{}, errObject
	}
	const folderMode = "40000"
	file := File{Mode: folderMode, ID: string(topID)}
	for name := range strings.SplitSeq(path, "/") {
		if file.Mode != folderMode {
			return File{}, nil
		}
		tree, err := r.object("tree", []byte(file.ID))
		if err != nil {
			return File{}, err
		}
		file = entryIn(string(tree), name, size)
	}
	return file, nil
}

// readCommit returns the content of a commit, which is named in hexadecimal.
func (r *Repository) readCommit(commit string) ([]byte, error) {
	id, err := hex.DecodeString(commit)
	if err != nil || len(id) != r.newHash().Size() {
		return nil, errObject
	}
	return r.object("commit", id)
}

// entryIn looks a name up in a tree object, each of whose entries is "MODE NAME", a NUL and a raw ID.
func entryIn(tree, name string, idSize int) File {
	for {
		heading, rest, _ := strings.Cut(tree, "\x00")
		if len(rest) < idSize {
			return File{}
		}
		if mode, entryName, _ := strings.Cut(heading, " "); entryName == name {
			return File{Mode: mode, ID: rest[:idSize]}
		}
		tree = rest[idSize:]
	}
}

// Content returns the content of a file that [Repository.FileAt] has found.
func (r *Repository) Content(f File) ([]byte, error) { return r.object("blob", []byte(f.ID)) }
