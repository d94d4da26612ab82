package suggest

import (
	"slices"
	"strings"
	"unsafe"

	"mqttaudit/internal/topic"
)

// Step is one column of an alignment: the filter's text, the topic's, and how they differ.
type Step struct {
	Want  string `json:"filter"`
	Got   string `json:"topic"`
	Fault Fault  `json:"fault,omitempty"`
	// Level counts the filter's levels from 1. It is 0 for a fault of the whole filter.
	Level int `json:"level"`

	fix      []string // the corrected filter's levels
	inserted bool     // fix is the topic's level, and becomes + if topics differ there
	kind     tokenKind
}

// Past these, a name is not aligned; the work grows with their product.
const maxAlignedLevels = 32

// maxCachedLevels bounds the memory for trees with a unique ID in every topic.
const maxCachedLevels = 50_000

// level is a topic's level, and the cost of matching it to each token.
type level struct {
	text, fold string
	cost       []uint8
}

// aligner finds the cheapest edits that make one reading match a topic, as in
// edit distance but by levels.
type aligner struct {
	reading
	cache   map[string]*level
	scratch [maxAlignedLevels]struct {
		level
		buf []byte
	}
	levels []*level
	drops  []int // the cost of leaving each token out
	// cost[j][i] aligns the first j levels with the first i tokens; from is the move that did.
	cost [maxAlignedLevels + 1][maxAlignedLevels + 1]uint8
	from [maxAlignedLevels + 1][maxAlignedLevels + 1]move
	endJ int // the levels after it are covered by a #
}

// move is how many tokens and levels a step takes.
type move struct{ tokens, levels int8 }

func (a *aligner) level(text string, j int) *level {
	if l := a.cache[text]; l != nil && j > 0 {
		return l
	}
	s := &a.scratch[j]
	if s.cost != nil && s.text == text {
		return &s.level
	}
	s.buf = fold(s.buf[:0], text)
	s.level = level{text, unsafe.String(unsafe.SliceData(s.buf), len(s.buf)), s.cost[:0]}
	for i := range a.tokens {
		_, cost := a.tokens[i].match(&s.level, j)
		s.cost = append(s.cost, uint8(cost))
	}
	if j > 0 && len(a.cache) < maxCachedLevels {
		a.cache[text] = &level{text, strings.Clone(s.fold), slices.Clone(s.cost)}
	}
	return &s.level
}

// match compares a token with the level at index j of a topic.
func (t *token) match(l *level, j int) (Fault, int) {
	dollar := j == 0 && topic.IsSystem(l.text)
	switch {
	case t.text == l.text:
		return "", 0
	case t.kind == literal && t.text == "" && dollar:
		return ShellExpansion, costPattern
	case t.kind == literal && t.text == "" && j > 0:
		return ShellExpansion, costMissing
	case t.kind == literal:
		return compare(t.text, l.text, t.fold, l.fold)
	case t.kind == allBelow:
		return "", never
	case t.kind == glob && (!strings.HasPrefix(l.fold, t.head) || !strings.HasSuffix(l.fold, t.tail)):
		return "", never
	case dollar:
		return DollarTopic, costCharacters
	case t.fault != "":
		return t.fault, costPattern
	}
	return "", 0
}

func (t *token) dropCost() int {
	switch {
	case t.kind == allBelow || isKeyword(t.text):
		return never
	case t.kind == literal && bare(t.text) == "":
		return costEmpty
	case t.kind == oneLevel:
		return costExtraPlus
	}
	return costExtra
}

// align returns the cost of the cheapest alignment, or more than limit.
func (a *aligner) align(name string, limit int) int {
	n := len(a.tokens)
	open := a.tokens[len(a.tokens)-1].kind == allBelow
	if open {
		n--
	}
	a.levels = a.levels[:0]
	best := never
	lastWithinLimit := 0
	more := true // levels are left in name
	for j := 0; ; j++ {
		if a.column(j, n) <= limit-a.reading.cost {
			lastWithinLimit = j
		}
		// The filter may end here: at the topic's end, at its own #, or at one to be added.
		cost := int(a.cost[j][n])
		if !open && more {
			cost += costBelow
		}
		mayEnd := j > 0 || open && n == 0 && !topic.IsSystem(name)
		if mayEnd && cost < best {
			best = cost
			a.endJ = j
		}
		if !more || j == maxAlignedLevels || j > lastWithinLimit+1 || best == 0 {
			break
		}
		var text string
		text, name, more = strings.Cut(name, "/")
		a.levels = append(a.levels, a.level(text, j))
	}
	if open && a.tokens[n].fault != "" {
		best += costPattern
	}
	return best + a.reading.cost
}

// column fills cost[j] and returns its least.
func (a *aligner) column(j, n int) (least int) {
	least = never
	for i := 0; i <= n; i++ {
		best := never
		via := move{}
		try := func(m move, cost int) {
			cost += int(a.cost[j-int(m.levels)][i-int(m.tokens)])
			if cost < best {
				best = cost
				via = m
			}
		}
		if i == 0 && j == 0 {
			best = 0
		}
		if j > 0 {
			l := a.levels[j-1]
			if i > 0 {
				try(move{1, 1}, int(l.cost[i-1]))
			}
			switch {
			case l.text == "":
				try(move{0, 1}, costEmpty)
			case i == 0 && j > 1: // a long prefix is still one fault
				try(move{0, 1}, 1)
			case i < n || i == 0:
				try(move{0, 1}, costMissing)
			}
			if i > 0 && j > 1 && joins(a.tokens[i-1].fold, a.levels[j-2].fold, l.fold) {
				try(move{1, 2}, costSplit)
			}
			if i > 1 && joins(l.fold, a.tokens[i-2].fold, a.tokens[i-1].fold) {
				try(move{2, 1}, costSplit)
			}
			if i > 1 && j > 1 && l.cost[i-2] == 0 && a.levels[j-2].cost[i-1] == 0 {
				try(move{2, 2}, costSwap)
			}
		}
		if i > 0 {
			try(move{1, 0}, a.drops[i-1])
		}
		a.cost[j][i] = uint8(best)
		a.from[j][i] = via
		least = min(least, best)
	}
	return least
}

func joins(whole, first, second string) bool {
	return len(whole) == len(first)+len(second) && first != "" && second != "" && whole[:len(first)] == first && whole[len(first):] == second
}

// steps traces the last alignment back.
func (a *aligner) steps(name string) (steps []Step) {
	i := len(a.tokens)
	last := a.tokens[len(a.tokens)-1]
	below := strings.SplitN(name, "/", a.endJ+1)[min(a.endJ, strings.Count(name, "/")+1):]
	if last.kind == allBelow {
		steps = append(steps, Step{Want: last.text, Got: strings.Join(below, ""), Fault: last.fault, Level: i, fix: []string{"#"}, kind: allBelow})
		i--
	} else if len(below) > 0 {
		steps = append(steps, Step{Got: below[0], Fault: TrafficBelow, Level: i + 1, fix: []string{"#"}, kind: allBelow})
	}
	for j := a.endJ; i > 0 || j > 0; {
		m := a.from[j][i]
		i -= int(m.tokens)
		j -= int(m.levels)
		steps = append(steps, a.step(a.tokens[i:i+int(m.tokens)], a.levels[j:j+int(m.levels)], i, j))
	}
	slices.Reverse(steps)
	return steps
}

func (a *aligner) step(tokens []token, levels []*level, i, j int) Step {
	s := Step{Level: i + 1}
	var want []string
	for _, t := range tokens {
		want = append(want, t.text)
		s.kind = t.kind
	}
	for _, l := range levels {
		s.fix = append(s.fix, l.text)
	}
	s.Want = strings.Join(want, "/")
	s.Got = strings.Join(s.fix, "/")
	switch (move{int8(len(tokens)), int8(len(levels))}) {
	case move{1, 1}:
		s.Fault, _ = tokens[0].match(levels[0], j)
		if s.kind != literal && s.Fault != DollarTopic && s.Want != s.Got {
			s.fix[0] = "+"
		}
		s.inserted = s.Fault == ShellExpansion && j > 0
	case move{0, 1}:
		if s.Got == "" {
			s.Fault = EmptyLevel
		} else {
			s.Fault = MissingLevel
			s.inserted = true
		}
	case move{1, 0}:
		s.Fault = ExtraLevel
		if tokens[0].dropCost() == costEmpty {
			s.Fault = EmptyLevel
		}
	case move{2, 2}:
		s.Fault = SwappedLevels
		s.kind = literal
		for k, t := range tokens {
			if t.kind != literal {
				s.fix[1-k] = "+"
			}
		}
	default:
		s.Fault = Separator
	}
	return s
}
