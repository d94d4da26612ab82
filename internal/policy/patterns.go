package policy

import (
	"slices"
	"strings"
)

// MatchID matches a client ID against a pattern in which only * is special.
func MatchID(pattern, id string) bool {
	head, rest, hasStar := strings.Cut(pattern, "*")
	if !hasStar {
		return pattern == id
	}
	id, matches := strings.CutPrefix(id, head)
	for matches {
		part, after, hasStar := strings.Cut(rest, "*")
		if !hasStar {
			return strings.HasSuffix(id, part)
		}
		_, id, matches = strings.Cut(id, part)
		rest = after
	}
	return false
}

// Patterns keeps a value for each ID or pattern, and finds those that match an ID
// without trying each. The zero value is empty and ready.
type Patterns[T any] struct {
	exact table[T]
	heads pieces[afterStar[T]]
}

// afterStar is the text that may follow a *: up to the next one, or up to the end.
type afterStar[T any] struct {
	middles pieces[afterStar[T]]
	tails   pieces[T]
}

// pieces is looked up once for each length of its keys, of which there are few.
type pieces[T any] struct {
	byText  table[T]
	lengths []int
}

func (p *pieces[T]) at(text string) *T {
	if !slices.Contains(p.lengths, len(text)) {
		p.lengths = append(p.lengths, len(text))
	}
	return p.byText.at(text)
}

// table is a map that takes little room for one key. A fleet's patterns make many such.
type table[T any] struct {
	firstKey string
	first    *T
	others   map[string]*T
}

// get returns nil for a key that it lacks.
func (t *table[T]) get(key string) *T {
	if key == t.firstKey {
		return t.first
	}
	return t.others[key]
}

// at adds a key that it lacks.
func (t *table[T]) at(key string) *T {
	if value := t.get(key); value != nil {
		return value
	}
	value := new(T)
	switch {
	case t.first == nil:
		t.firstKey, t.first = key, value
	case t.others == nil:
		t.others = map[string]*T{key: value}
	default:
		t.others[key] = value
	}
	return value
}

// At returns a pattern's value, which starts as zero.
func (x *Patterns[T]) At(pattern string) *T {
	parts := strings.Split(pattern, "*")
	last := len(parts) - 1
	if last == 0 {
		return x.exact.at(pattern)
	}
	node := x.heads.at(parts[0])
	for _, middle := range parts[1:last] {
		node = node.middles.at(middle)
	}
	return node.tails.at(parts[last])
}

// Match lists the values of all that match an ID, that of the ID itself first.
func (x *Patterns[T]) Match(id string) (found []*T) {
	if value := x.exact.get(id); value != nil {
		found = append(found, value)
	}
	for _, n := range x.heads.lengths {
		if n <= len(id) {
			found = x.heads.byText.get(id[:n]).match(found, id[n:])
		}
	}
	return found
}

func (a *afterStar[T]) match(found []*T, rest string) []*T {
	if a == nil {
		return found
	}
	for _, n := range a.tails.lengths {
		if n > len(rest) {
			continue
		}
		if value := a.tails.byText.get(rest[len(rest)-n:]); value != nil {
			found = append(found, value)
		}
	}
	var taken []*afterStar[T] // a piece's first place leaves the most for the others
	for _, n := range a.middles.lengths {
		for end := n; end <= len(rest); end++ {
			if next := a.middles.byText.get(rest[end-n : end]); next != nil && !slices.Contains(taken, next) {
				taken = append(taken, next)
				found = next.match(found, rest[end:])
			}
		}
	}
	return found
}
