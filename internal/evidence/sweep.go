package evidence

import (
	"cmp"
	"slices"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

const (
	// keepEnded is how many ended sessions and subscriptions a source remembers, to
	// overrule older evidence and to carry ages across a reconnect. It keeps as many
	// again of the notable ones, which clients that come and go would crowd out.
	keepEnded = 10_000
	// notablyHeld is how long a wildcard must have been held for its time to be worth keeping.
	notablyHeld = 10 * time.Minute
)

// noteEnd counts an end, and now and then forgets all but the latest, so that
// memory follows the live clients and not the length of a log.
func (s *Source) noteEnd() {
	s.ends++
	if s.ends >= keepEnded+(len(s.store.clients.list)+s.filters)/4 {
		s.ends = 0
		s.sweep()
	}
}

// leftover is a record that has ended, or else one of its filters that has.
type leftover struct {
	at     instant
	record *record
	filter *filter
}

func (s *Source) sweep() {
	usual := make([]leftover, 0, s.sessions)
	var notable []leftover
	keep := func(l leftover, isNotable bool) {
		if isNotable {
			notable = append(notable, l)
		} else {
			usual = append(usual, l)
		}
	}
	for r := range s.records() {
		if r.status <= unlikely || r.offline() && r.persistent == nil && r.status != held {
			keep(leftover{at: r.at, record: r}, r.notable())
			continue
		}
		for _, f := range r.filters.list {
			if f.status <= unlikely {
				keep(leftover{f.at, r, f}, f.notable(f.at))
			}
		}
	}
	s.forget(append(beyondTheLatest(usual), beyondTheLatest(notable)...))
}

func (r *record) notable() bool {
	if r.extra != nil && r.extra.takeovers >= model.TakeoverLoop {
		return true
	}
	return slices.ContainsFunc(r.filters.list, func(f *filter) bool { return f.notable(r.at) })
}

func (f *filter) notable(end instant) bool {
	return f.since != 0 && f.heldBefore+end.sub(f.since) >= notablyHeld && topic.HasWildcard(f.text)
}

func beyondTheLatest(list []leftover) []leftover {
	slices.SortFunc(list, func(a, b leftover) int { return cmp.Compare(b.at, a.at) })
	return list[min(keepEnded, len(list)):]
}

func (s *Source) forget(list []leftover) {
	filters := map[*filter]bool{}
	holders := map[*record]bool{}
	for _, l := range list {
		r, e := l.record, l.record.entry
		s.store.touch(e)
		if l.filter != nil {
			filters[l.filter], holders[r] = true, true
			continue
		}
		s.sessions--
		s.filters -= len(r.filters.list)
		e.records = slices.DeleteFunc(e.records, func(other *record) bool { return other == r })
	}
	for r := range holders {
		s.filters -= r.filters.remove(func(f *filter) bool { return filters[f] })
	}
	s.store.clients.removeUnknown()
}
