package access

import (
	"slices"
	"strings"
	"sync"
)

// fewRules are quicker to try one by one than to index.
const fewRules = 8

// index narrows rules down to those that may overlap a path. It may offer too many, never too few.
// It holds the rules that agree on their first levels, in order of rank, and is split by the next level
// only when a search first passes through it.
type index struct {
	rules []*rule
	depth int // levels agreed on

	split sync.Once
	next  *branches
}

type branches struct {
	here, rest []*rule // rules that end before the level, and those that have # there
	literal    map[string]*index
	plus       *index
	// every has all rules with a level there, so that a + in the path does not visit each branch.
	every *index
	// framed has the levels with %c or %u, by the text before and after those. frames has the lengths of that text.
	framed map[[2]string]*index
	frames [][2]int
}

// with adds a rule to an index, which may be nil.
func (x *index) with(ru *rule, depth int) *index {
	if x == nil {
		x = &index{depth: depth}
	}
	x.rules = append(x.rules, ru)
	return x
}

func (x *index) branches() *branches {
	x.split.Do(func() {
		x.next = &branches{literal: map[string]*index{}, framed: map[[2]string]*index{}}
		for _, ru := range x.rules {
			x.next.add(ru, x.depth)
		}
	})
	return x.next
}

func (b *branches) add(ru *rule, depth int) {
	level, found := levelAt(ru.path, depth)
	switch {
	case !found:
		b.here = append(b.here, ru)
		return
	case level == "#":
		b.rest = append(b.rest, ru)
		return
	case level == "+":
		b.plus = b.plus.with(ru, depth+1)
	case ru.template && strings.Contains(level, "%"):
		after := min(strings.LastIndex(level, "%")+len("%c"), len(level))
		key := [2]string{level[:strings.Index(level, "%")], level[after:]}
		b.framed[key] = b.framed[key].with(ru, depth+1)
		if frame := [2]int{len(key[0]), len(key[1])}; !slices.Contains(b.frames, frame) {
			b.frames = append(b.frames, frame)
		}
	default:
		b.literal[level] = b.literal[level].with(ru, depth+1)
	}
	b.every = b.every.with(ru, depth+1)
}

func levelAt(path string, depth int) (string, bool) {
	for level := range strings.SplitSeq(path, "/") {
		if depth == 0 {
			return level, true
		}
		depth--
	}
	return "", false
}

// search appends lists of rules, each in order of rank. If more is false, the path has ended.
func (x *index) search(found [][]*rule, path string, more bool) [][]*rule {
	if x == nil {
		return found
	}
	if len(x.rules) <= fewRules || path == "#" {
		return append(found, x.rules)
	}
	b := x.branches()
	if b.rest != nil {
		found = append(found, b.rest)
	}
	if !more {
		return append(found, b.here)
	}
	level, rest, more := strings.Cut(path, "/")
	if level == "+" {
		return b.every.search(found, rest, more)
	}
	for _, frame := range b.frames {
		if frame[0]+frame[1] <= len(level) {
			found = b.framed[[2]string{level[:frame[0]], level[len(level)-frame[1]:]}].search(found, rest, more)
		}
	}
	found = b.literal[level].search(found, rest, more)
	return b.plus.search(found, rest, more)
}
