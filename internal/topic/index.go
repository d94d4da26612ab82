package topic

import "strings"

// Index finds the paths that match a topic without trying each. The zero value
// is empty and ready.
type Index[T any] struct {
	literal    map[string]*branch[T]
	plus       *branch[T]
	here, rest []T // paths that end at this level, and those that go on with #
}

// branch is the paths that start with one level. The first is kept in one piece
// until a second comes: most filters name a device, and share nothing below it.
type branch[T any] struct {
	path  string // from this level on
	value T
	below *Index[T] // nil while there is one path
}

// Add files a value under a path.
func (x *Index[T]) Add(path string, value T) {
	level, _, _ := strings.Cut(path, "/")
	switch {
	case path == "#":
		x.rest = append(x.rest, value)
	case level == "+":
		x.plus = x.plus.with(path, value)
	default:
		if x.literal == nil {
			x.literal = map[string]*branch[T]{}
		}
		x.literal[level] = x.literal[level].with(path, value)
	}
}

// with adds a path to a branch, which may be nil.
func (b *branch[T]) with(path string, value T) *branch[T] {
	if b == nil {
		return &branch[T]{path: path, value: value}
	}
	if b.below == nil {
		b.below = new(Index[T])
		b.addBelow(b.path, b.value)
	}
	b.addBelow(path, value)
	return b
}

func (b *branch[T]) addBelow(path string, value T) {
	if _, rest, more := strings.Cut(path, "/"); more {
		b.below.Add(rest, value)
	} else {
		b.below.here = append(b.below.here, value)
	}
}

// Match appends to found the value of every path that matches the topic name.
func (x *Index[T]) Match(found []T, name string) []T {
	return x.match(found, name, true, !IsSystem(name))
}

func (x *Index[T]) match(found []T, name string, more, wild bool) []T {
	if wild {
		found = append(found, x.rest...)
	}
	if !more {
		return append(found, x.here...)
	}
	if x.literal == nil && x.plus == nil {
		return found
	}
	level, rest, more := strings.Cut(name, "/")
	branches := [2]*branch[T]{x.literal[level]}
	if wild {
		branches[1] = x.plus
	}
	for _, b := range branches {
		switch {
		case b == nil:
		case b.below != nil:
			found = b.below.match(found, rest, more, true)
		case matchLevels(b.path, name):
			found = append(found, b.value)
		}
	}
	return found
}
