package topic

import "strings"

// Tree is a set of topic names, level by level. A topic's ID is its index in
// the list that the Tree was made from.
type Tree struct {
	names []string
	root  node
}

type node struct {
	children map[string]*node
	id       int32 // -1 unless a topic ends here
}

// NewTree indexes distinct topic names.
func NewTree(names []string) *Tree {
	t := &Tree{names: names, root: node{id: -1}}
	for id, name := range names {
		n := &t.root
		for level := range strings.SplitSeq(name, "/") {
			if n.children == nil {
				n.children = map[string]*node{}
			}
			if n.children[level] == nil {
				n.children[level] = &node{id: -1}
			}
			n = n.children[level]
		}
		n.id = int32(id)
	}
	return t
}

// Any reports whether f holds for a topic that the path matches. It calls f in no fixed order.
func (t *Tree) Any(path string, f func(id int32) bool) bool { return t.root.any(path, true, true, f) }

func (n *node) any(path string, more, atRoot bool, f func(int32) bool) bool {
	if (!more || path == "#") && n.id >= 0 && f(n.id) {
		return true
	}
	if !more {
		return false
	}
	want, rest, more := strings.Cut(path, "/")
	if !isWild(want) {
		child := n.children[want]
		return child != nil && child.any(rest, more, false, f)
	}
	if want == "#" {
		rest = "#"
		more = true
	}
	for level, child := range n.children {
		if (!atRoot || !IsSystem(level)) && child.any(rest, more, false, f) {
			return true
		}
	}
	return false
}
