package draft

import (
	"slices"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/topic"
)

// reads is what a login's clients need to read. If that was not seen, unseen says so.
func (s *site) reads(l *login) (wants []want, unseen string) {
	if l.auditor {
		return nil, "the audit uses this login"
	}
	present := map[*policy.ClientEntry]bool{}
	for _, m := range l.members {
		present[m.entry] = present[m.entry] || s.readsSeen(m)
	}
	var lists [][]want
	for _, m := range l.members {
		switch {
		case m.entry == nil:
		case m.client == nil && (!present[m.entry] || !m.entry.IsPattern()): // otherwise it is an earlier ID of one that is here
			return nil, m.id + " is away, so its filters were not seen"
		case m.client != nil && !s.readsSeen(m):
			return nil, "the filters of " + m.id + " were not seen"
		default:
			lists = append(lists, m.forAnyID(s.readsOf(m)))
		}
	}
	return l.forTheFleet(lists), ""
}

func (s *site) readsOf(m *member) []want {
	wants := s.approved(m)
	approved := pathsOf(wants)
	for _, h := range m.holds {
		w := m.wants(topic.Path(h.filter), "Held by "+m.id)
		if h.now == nil {
			w.Why += " in an earlier run"
		}
		switch role := m.role(); {
		case approved.Covers(w.path):
			continue
		case !s.isBroad(m, h):
		case h.now != nil && (role == policy.Historian || role == policy.Alarm || role == policy.Bridge):
			// What these miss is lost for good.
			w.Why, w.Review = "Broad and not approved, but held by the "+string(role)+" "+m.id, true
		default:
			continue
		}
		wants = append(wants, w)
	}
	for _, path := range m.edgeReads() {
		wants = append(wants, m.wants(path, "Commands and host states for the Sparkplug node of "+m.id))
	}
	return wants
}

func (s *site) isBroad(m *member, h held) bool {
	if h.now != nil {
		return s.Policy.Broad(h.now)
	}
	// One that is still held has been judged with its traffic.
	return s.Policy.Broad(&model.Subscription{Holding: &model.Holding{Client: m.id, Filter: h.filter}}) || h.inferred && topic.IsOpenEnded(h.filter) ||
		topic.HasWildcard(h.filter) && slices.ContainsFunc(m.holds[:min(len(m.holds), maxWants)], func(other held) bool { return other.now != nil && other.filter == h.filter })
}
