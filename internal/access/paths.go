package access

import (
	"iter"

	"mqttaudit/internal/topic"
)

// Paths is a list of paths that is searched without trying each. The zero value is empty.
type Paths struct{ index *index }

// NewPaths indexes a list.
func NewPaths(list []string) (p Paths) {
	for rank, path := range list {
		p.index = p.index.with(&rule{path: path, rank: rank}, 0)
	}
	return p
}

// Covers reports whether one of them matches every topic that a path does.
func (p Paths) Covers(path string) bool {
	return p.index.anyOver(path, func(ru *rule) bool { return topic.Covers(ru.path, path) })
}

func (p Paths) matches(name string) bool {
	return p.index.anyOver(name, func(ru *rule) bool { return topic.Match(ru.path, name) })
}

// Overlaps reports whether one of them shares a topic with a path.
func (p Paths) Overlaps(path string) bool {
	for range overlapping(p.index, path) {
		return true
	}
	return false
}

// AnyIn reports whether a path covers one of them.
func (p Paths) AnyIn(path string) bool {
	for ru := range overlapping(p.index, path) {
		if topic.Covers(path, ru.path) {
			return true
		}
	}
	return false
}

// within yields what each shares with a path.
func (p Paths) within(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for ru := range overlapping(p.index, path) {
			if part, _ := topic.Intersect(ru.path, path); !yield(part) {
				return
			}
		}
	}
}
