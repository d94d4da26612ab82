package policy

import (
	"slices"
	"strings"
)

// ClientEntry names the clients that belong on the broker.
type ClientEntry struct {
	ID    string `yaml:"id"` // * matches any run of characters
	Role  Role   `yaml:"role"`
	Owner string `yaml:"owner"`
	// Required is empty if the role decides.
	Required Answer `yaml:"required"`
}

// IsPattern reports whether the entry can match more than one ID.
func (e *ClientEntry) IsPattern() bool { return strings.Contains(e.ID, "*") }

// Entry returns a client's entry: the one with its exact ID, or else the first pattern that matches.
func (p *Policy) Entry(id string) *ClientEntry {
	if e := p.exact[id]; e != nil {
		return e
	}
	if i := slices.IndexFunc(p.patterns, func(e *ClientEntry) bool { return MatchID(e.ID, id) }); i >= 0 {
		return p.patterns[i]
	}
	return nil
}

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
