// Package suggest corrects a filter that misses the topics it was meant for, and says why it does.
package suggest

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"mqttaudit/internal/topic"
)

const (
	// slack is how much dearer than the best a correction may be, to be offered too.
	slack         = 4
	maxCandidates = 64
	maxListParts  = 8
)

// Nearest returns corrections of a path, the likeliest first. They keep its
// wildcards. It returns none rather than one that has little in common with it.
// The names must stay valid, and be the same each time they are ranged over.
func Nearest(path string, names iter.Seq[string]) []Correction {
	found := searcher{}.search(path, names)
	parts := strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(",; ", r) })
	if len(parts) < 2 || len(parts) > maxListParts {
		return found
	}
	if len(found) > 0 && found[0].Cost <= costCharacters { // a stray character is likelier than a list
		return found
	}
	if list := nearestEach(path, parts, names); list != nil {
		return list
	}
	return found
}

// nearestEach reads a path as a list, which MQTT never does.
func nearestEach(path string, parts []string, names iter.Seq[string]) (list []Correction) {
	live := 0
	for _, part := range parts {
		c := Correction{Path: Repair(part)}
		if found := (searcher{matching: true}).search(part, names); len(found) > 0 && !found[0].Doubtful() {
			c = found[0]
			live++
		} else if !strings.Contains(part, "/") || !strings.ContainsAny(path, ",;") {
			return nil
		}
		c.Steps = append(c.Steps, Step{Want: path, Fault: List})
		list = append(list, c)
	}
	if live == 0 {
		return nil
	}
	return list
}

// FallingOut returns the corrections for topics that a working path was meant
// to match too, but which are at another depth or in another case.
func FallingOut(path string, names iter.Seq[string]) []Correction {
	return slices.DeleteFunc(searcher{floor: costMissing}.search(path, names), func(c Correction) bool { return !c.sameButDepth() })
}

func (s searcher) search(path string, names iter.Seq[string]) []Correction {
	s.best = maxCost
	for _, r := range readings(path, true) {
		if len(r.tokens) > maxAlignedLevels {
			continue
		}
		a := &aligner{reading: r, cache: map[string]*level{}}
		for i := range r.tokens {
			a.drops = append(a.drops, r.tokens[i].dropCost())
		}
		for name := range names {
			limit := min(s.best+slack, r.limit)
			cost := a.align(name, limit)
			if cost > limit {
				continue
			}
			if s.matching || cost > 0 && !topic.Match(path, name) {
				s.consider(a, name, cost)
			}
		}
	}
	return s.ranked()
}

type searcher struct {
	matching bool // take the topics that the path matches as it is, too
	floor    int  // corrections up to this cost are kept, however good the best

	candidates []*Correction
	best       int
	// rejected is the shapes of alignment already found to have too little in common.
	rejected map[shape]bool
}

// shape identifies an alignment by its moves and their costs.
type shape struct {
	a     *aligner
	moves uint64
}

func (a *aligner) shape() shape {
	hash, i := uint64(a.endJ), len(a.tokens)
	if a.tokens[i-1].kind == allBelow {
		i--
	}
	for j := a.endJ; i > 0 || j > 0; {
		m := a.from[j][i]
		hash = (hash*31+uint64(m.tokens*3+m.levels))*131 + uint64(a.cost[j][i])
		i -= int(m.tokens)
		j -= int(m.levels)
	}
	return shape{a, hash}
}

func (s *searcher) consider(a *aligner, name string, cost int) {
	for _, c := range s.candidates {
		if c.Cost == cost && topic.Match(c.Path, name) {
			c.topics++
			return
		}
	}
	full := len(s.candidates) >= maxCandidates
	if full && cost >= s.best || s.rejected[a.shape()] && !topic.IsSystem(name) {
		return
	}
	steps := a.steps(name)
	if !plausible(steps, name) {
		if s.rejected == nil {
			s.rejected = map[shape]bool{}
		}
		s.rejected[a.shape()] = len(s.rejected) < 10_000 && !topic.IsSystem(name)
		return
	}
	c := correction(steps, name, cost)
	if topic.Validate(c.Path) != nil {
		return
	}
	if a.reading.step != nil {
		c.Steps = append(c.Steps, *a.reading.step)
	}
	if slices.ContainsFunc(s.candidates, func(old *Correction) bool { return old.absorb(c) }) {
		return
	}
	s.best = max(min(s.best, cost), s.floor)
	s.candidates = slices.DeleteFunc(s.candidates, func(old *Correction) bool { return old.Cost > s.best+slack })
	s.candidates = append(s.candidates, c)
}

// plausible demands that more of the filter's words are found than are thrown away.
func plausible(steps []Step, name string) bool {
	found := 0
	dropped := 0
	words := 0
	for i, s := range steps {
		if s.kind == oneLevel || s.kind == allBelow || s.Want == "" {
			continue
		}
		words++
		switch s.Fault {
		case ExtraLevel:
			dropped++
			// A word for another word is no near miss.
			next := steps[min(i+1, len(steps)-1)].Fault
			if next == MissingLevel || next == TrafficBelow || i > 0 && steps[i-1].Fault == MissingLevel {
				return false
			}
		case OtherNumber:
		case Separator, SwappedLevels:
			found += 2
		default:
			found++
		}
	}
	if topic.IsSystem(name) && (words == 0 || len(steps) > 1 && steps[1].Fault == MissingLevel) { // $SYS has many common words
		return false
	}
	if words == 0 {
		return true
	}
	return found > dropped || found == dropped && found > 0 && steps[0].Fault == ExtraLevel
}

func (s *searcher) ranked() (found []Correction) {
	slices.SortStableFunc(s.candidates, func(a, b *Correction) int {
		return cmp.Or(a.Cost-b.Cost, b.topics-a.topics, strings.Compare(a.Path, b.Path))
	})
	for _, c := range s.candidates {
		if !slices.ContainsFunc(found, func(f Correction) bool { return f.Path == c.Path }) {
			found = append(found, *c)
		}
	}
	return found
}
