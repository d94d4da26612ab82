package access

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"
)

const (
	// neighbours is how many rules or names of a sorted list are compared with one that has no match.
	neighbours = 16
	// alike is the similarity from which two texts are taken for spellings of one.
	alike = 0.7
)

// nearest returns the rule that was most likely meant to grant a path, or says why the client has none.
func (c *Client) nearest(a Action, path string) Line {
	var best *rule
	var bestScore float64
	for _, ro := range c.roles {
		for _, ru := range around(ro.grantsByPath(), path, func(ru *rule) string { return ru.path }) {
			own, applies := c.pathOf(ru)
			score := 1 + nearness(own, path)
			if !ru.applies[a] {
				score -= otherAction(own, path)
			}
			// A pattern is everyone's, so it must be near to be this login's rule.
			if applies && score > bestScore && (!ru.pattern || score >= 1+alike) {
				best, bestScore = ru, score
			}
		}
	}
	switch {
	case c.login == nil && c.rules.lookalike(c.who.User) != "":
		return c.note(c.noEntry())
	case best != nil:
		return best.line
	case c.noPatterns:
		return c.note("no pattern applies to a client with + or # in its ID or user name")
	case c.login == nil:
		return c.note(c.noEntry())
	case c.who.User == "":
		return c.note("nothing is granted to clients without a login")
	}
	return Line{File: c.rules.file, Number: c.login.line.Number, Text: "nothing is granted to the login " + c.who.User}
}

// otherAction is how much less near a rule is for granting another action. If it has the very path, that may be the slip.
func otherAction(granted, path string) float64 {
	if granted == path {
		return 0.005
	}
	return 0.2
}

func (c *Client) noEntry() string {
	if c.who.User == "" {
		return "no entry for clients without a login"
	}
	text := "no entry for the login " + c.who.User
	other := c.rules.lookalike(c.who.User)
	if other == "" {
		return text
	}
	if line := c.rules.logins[other].line; line.Number != 0 {
		return fmt.Sprintf("%s, but line %d has user %s", text, line.Number, other)
	}
	return text + ", but there is one for " + other
}

func (ro *role) grantsByPath() []*rule {
	ro.sorted.Do(func() {
		ro.grants = slices.AppendSeq(slices.Clone(ro.rules), maps.Values(ro.literal))
		ro.grants = slices.DeleteFunc(ro.grants, func(ru *rule) bool { return !ru.allow })
		slices.SortStableFunc(ro.grants, func(a, b *rule) int { return cmp.Compare(a.path, b.path) })
	})
	return ro.grants
}

// around returns the items of a sorted list that are next to where a text would stand.
func around[T any](sorted []T, text string, key func(T) string) []T {
	at, _ := slices.BinarySearchFunc(sorted, text, func(item T, text string) int { return cmp.Compare(key(item), text) })
	from := max(0, min(at-neighbours/2, len(sorted)-neighbours))
	return sorted[from:min(from+neighbours, len(sorted))]
}

// nearness is how alike two paths are, from 0 to 1: level by level, or as text if a level is missing.
func nearness(a, b string) float64 {
	asText := similarity(a, b)
	levels := float64(max(strings.Count(a, "/"), strings.Count(b, "/")) + 1)
	var sum float64
	for done, more := 0.0, true; more; done++ {
		levelA, restA, moreA := strings.Cut(a, "/")
		levelB, restB, moreB := strings.Cut(b, "/")
		switch {
		case (levelA == "#" || levelB == "#") && done > 0:
			return max(asText, sum/done*0.99) // a rule that spells the rest out is nearer
		case levelA == "+" || levelB == "+":
			sum++
		default:
			sum += similarity(levelA, levelB)
		}
		a, b, more = restA, restB, moreA && moreB
	}
	return max(asText, sum/levels)
}

// similarity is the share of the longer text that both have at their start and end, in either case.
func similarity(a, b string) float64 {
	const lower = 'a' - 'A'
	shorter := min(len(a), len(b))
	start, end := 0, 0
	for start < shorter && a[start]|lower == b[start]|lower {
		start++
	}
	for start+end < shorter && a[len(a)-1-end]|lower == b[len(b)-1-end]|lower {
		end++
	}
	same := float64(start + end)
	if len(a) == len(b) && start+end+2 == len(a) && a[start] == b[start+1] && a[start+1] == b[start] {
		same += 1.5 // two swapped letters are more likely a slip than one other letter is
	}
	return same / float64(max(len(a), len(b), 1))
}

// names finds logins by their digits: plc7 is another unit than plc8, and no misspelling of it.
type names struct {
	built    sync.Once
	byDigits map[string][]string
}

// lookalike returns the login of the rules that differs from a user name only in case or spelling, if any.
func (r *Rules) lookalike(user string) (best string) {
	r.names.built.Do(func() {
		r.names.byDigits = map[string][]string{}
		for name := range r.logins {
			r.names.byDigits[digits(name)] = append(r.names.byDigits[digits(name)], name)
		}
		for _, list := range r.names.byDigits {
			slices.SortFunc(list, func(a, b string) int {
				return cmp.Or(cmp.Compare(strings.ToLower(a), strings.ToLower(b)), cmp.Compare(a, b))
			})
		}
	})
	bestScore := alike
	for _, name := range around(r.names.byDigits[digits(user)], strings.ToLower(user), strings.ToLower) {
		// Mosquitto takes quotes, and a comment after the name, for part of it.
		bare, _, _ := strings.Cut(name, " #")
		if score := similarity(strings.Trim(bare, `"' `), user); score > bestScore {
			best, bestScore = name, score
		}
	}
	return best
}

func digits(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return r
		}
		return -1
	}, s)
}
