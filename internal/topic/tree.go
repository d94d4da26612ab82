package topic

import "strings"

// Tree is a set of topic names, level by level. A topic's ID is its index in
// the list that the Tree was made from.
type Tree struct {
	names []string
	root  node
}

type node struct {
	level string
	// Most nodes have one child at most, and so need no map.
	first  *node
	others map[string]*node
	id     int32 // -1 unless a topic ends here
}

func (n *node) child(level string) *node {
	if n.first != nil && n.first.level == level {
		return n.first
	}
	return n.others[level]
}

func (n *node) add(level string) *node {
	child := &node{level: level, id: -1}
	switch {
	case n.first == nil:
		n.first = child
	case n.others == nil:
		n.others = map[string]*node{level: child}
	default:
		n.others[level] = child
	}
	return child
}

// NewTree indexes distinct topic names.
func NewTree(names []string) *Tree {
	t := &Tree{names: names, root: node{id: -1}}
	for id, name := range names {
		n := &t.root
		for level := range strings.SplitSeq(name, "/") {
			child := n.child(level)
			if child == nil {
				child = n.add(level)
			}
			n = child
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
		child := n.child(want)
		return child != nil && child.any(rest, more, false, f)
	}
	if want == "#" {
		rest = "#"
		more = true
	}
	holdsBelow := func(child *node) bool {
		return (!atRoot || !IsSystem(child.level)) && child.any(rest, more, false, f)
	}
	if n.first != nil && holdsBelow(n.first) {
		return true
	}
	for _, child := range n.others {
		if holdsBelow(child) {
			return true
		}
	}
	return false
}
