package writes

// The functions in this file keep the tree of paths that holds the records of a [command].

import "strings"

type node struct {
	children map[string]*node
	record   *record
	// subtree is set if everything beneath the node counts as changed.
	subtree *record
}

// nearest returns the node of a path, or else that of the nearest folder around it. rest is the part
// of the path beyond that node, and isInSubtree says that a node on the way has a subtree record.
func (cmd *command) nearest(path string) (n *node, rest string, isInSubtree bool) {
	n, rest = cmd.root, path
	for rest != "" {
		name, _, _ := strings.Cut(rest[1:], "/")
		child := n.children[name]
		if child == nil {
			break
		}
		n, rest = child, rest[1+len(name):]
		isInSubtree = isInSubtree || n.subtree != nil
	}
	return n, rest, isInSubtree
}

// recordAt returns the record of a path, or nil.
func (cmd *command) recordAt(path string) *record {
	if n, rest, _ := cmd.nearest(path); rest == "" {
		return n.record
	}
	return nil
}

// ensure returns the node of a path, and makes it if need be.
func (cmd *command) ensure(path string) *node {
	n, rest, _ := cmd.nearest(path)
	for name := range strings.SplitSeq(rest, "/") {
		if name == "" {
			continue
		}
		if n.children == nil {
			n.children = map[string]*node{}
		}
		child := &node{}
		n.children[name] = child
		n = child
		cmd.entries++
	}
	return n
}

// removeNode takes the node of a path out of the tree, and returns it. It makes the node if there is none.
func (cmd *command) removeNode(path string) *node {
	n := cmd.ensure(path)
	slash := strings.LastIndexByte(path, '/')
	delete(cmd.ensure(path[:slash]).children, path[slash+1:])
	return n
}

// each visits the records at and beneath a node, after setting Now in each. path is that of the node.
func (n *node) each(path string, visit func(*record)) {
	for _, rec := range []*record{n.record, n.subtree} {
		if rec == nil {
			continue
		}
		rec.Now = path
		if path == rec.Path {
			rec.Now = rec.Path // the two can share their memory
		}
		visit(rec)
	}
	for name, child := range n.children {
		child.each(path+"/"+name, visit)
	}
}
