package infer

import (
	"slices"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/topic"
)

// carried says how much of each known filter's traffic the connection has. It needs a fit to the byte.
func (s *search) carried(known []string) (list []evidence.Carried) {
	takesTurns := slices.ContainsFunc(s.best.parts, func(p part) bool { return p.members > 0 })
	if !s.carries() || s.best.lost > 0 || takesTurns {
		return nil
	}
	covered := s.topicsOf(s.best.parts...)
	lacks := false
	for _, filter := range known {
		if group, _ := topic.Split(filter); group != "" {
			continue
		}
		all := s.matching([]string{filter})
		c := evidence.Carried{Filter: filter, Matched: s.count(all)}
		missed := slices.DeleteFunc(slices.Clone(all.topics), func(id int32) bool { return covered[id] })
		if len(missed) > 0 {
			c.Missed, c.Topic = s.count(s.set(missed)), s.trace.names[missed[0]]
		}
		lacks = lacks || c.Missed > 0
		list = append(list, c)
	}
	if lacks && !s.sure() {
		for i := range list {
			list[i].Unsure = true
		}
	}
	return list
}

// sure reports whether no other topics fit as well as those of the best fit.
func (s *search) sure() bool {
	for i := range s.best.parts {
		if v := s.judge(i); v.tie.Count > 0 || v.confidence == Low {
			return false
		}
	}
	return true
}
