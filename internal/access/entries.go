package access

import (
	"bytes"
	"encoding/json"
	"iter"
	"maps"
	"slices"
)

// Entry is a rule as its file has it.
type Entry struct {
	Path  string
	Allow bool
	// Template is set if a %c or %u in the path stands for the client.
	Template bool
}

// everything is what a default allows, as far as filters can say it.
var everything = []Entry{{Path: "#", Allow: true}, {Path: "$SYS/#", Allow: true}}

// Entries yields a login's rules for an action in the order in which they are checked, without the Patterns.
// A default that allows comes last.
func (r *Rules) Entries(user string, a Action) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for _, ro := range r.For(Who{User: user}).roles {
			if ro != r.patterns && !r.entriesOf(ro, a, yield) {
				return
			}
		}
		if r.byDefault[a] {
			slices.Values(everything)(yield)
		}
	}
}

// Patterns yields the rules that are for every client, in order. A broker without rules allows everything this way.
func (r *Rules) Patterns(a Action) iter.Seq[Entry] {
	if r.format == "" {
		return slices.Values(everything)
	}
	return func(yield func(Entry) bool) {
		if r.patterns != nil {
			r.entriesOf(r.patterns, a, yield)
		}
	}
}

func (r *Rules) entriesOf(ro *role, a Action, yield func(Entry) bool) bool {
	for _, ru := range ro.rulesFor(a) {
		if !yield(Entry{ru.path, ru.allow, ru.template && (ru.pattern || r.since21)}) {
			return false
		}
	}
	return true
}

// HasRole reports whether dynamic security has a role of this name.
func (r *Rules) HasRole(name string) bool { return r.roles[name] != nil }

// FirstPriority is the priority at which a new role would be checked before a login's others. It reports false if there is none.
func (r *Rules) FirstPriority(user string) (int, bool) {
	l := r.logins[user]
	if user == "" || l == nil || l.topPriority >= maxPriority {
		return 0, false
	}
	return l.topPriority + 1, true
}

// WithFirstRoles returns dynamic security's rules with one more role for some logins, at their FirstPriority.
// Each is given as JSON, under its login.
func (r *Rules) WithFirstRoles(file string, roles map[string][]byte) (*Rules, error) {
	with := *r
	with.file, with.names, with.roles, with.logins = file, new(names), maps.Clone(r.roles), maps.Clone(r.logins)
	for user, data := range roles {
		var added dynsecRole
		if err := json.NewDecoder(bytes.NewReader(data)).Decode(&added); err != nil {
			return nil, err
		}
		if err := with.loadRoles(&dynsecFile{Roles: []dynsecRole{added}}); err != nil {
			return nil, err
		}
		l := *r.logins[user]
		l.roles = slices.Concat([]*role{with.roles[added.RoleName]}, l.roles)
		l.topPriority++
		with.logins[user] = &l
	}
	return &with, nil
}
