package topic

import "strings"

// Index finds the paths that match a topic without trying each. The zero value
// is empty and ready.
type Index[T any] struct {
	literal    map[string]*Index[T]
	plus       *Index[T]
	here, rest []T // paths that end at this level, and those that go on with #
}

// Add files a value under a path.
func (x *Index[T]) Add(path string, value T) {
	for more := true; more; {
		var level string
		level, path, more = strings.Cut(path, "/")
		switch {
		case level == "#" && !more:
			x.rest = append(x.rest, value)
			return
		case level == "+":
			if x.plus == nil {
				x.plus = new(Index[T])
			}
			x = x.plus
		default:
			if x.literal == nil {
				x.literal = map[string]*Index[T]{}
			}
			if x.literal[level] == nil {
				x.literal[level] = new(Index[T])
			}
			x = x.literal[level]
		}
	}
	x.here = append(x.here, value)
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
	level, name, more := strings.Cut(name, "/")
	if next := x.literal[level]; next != nil {
		found = next.match(found, name, more, true)
	}
	if wild && x.plus != nil {
		found = x.plus.match(found, name, more, true)
	}
	return found
}
