package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// refusalsSeen reports whether a source has watched a connection from its start.
func (m *merger) refusalsSeen(c *Client, views []view) bool {
	return slices.ContainsFunc(m.sources, func(s *Source) bool {
		if s.sight&SeesRefusals == 0 || !m.current(s, SeesRefusals) {
			return false
		}
		if s.sight&SeesConnects != 0 {
			return slices.ContainsFunc(views, func(v view) bool { return v.src == s && v.Online() && v.epoch >= s.refusalsFrom })
		}
		return !c.Since.IsZero() && !s.from.IsZero() && !s.from.After(c.Since)
	})
}

func (m *merger) mergeRefusals() {
	at := map[key]int{}
	for _, src := range m.sources {
		for k, r := range src.refusals {
			k.client = m.name(k.client)
			if _, ok := at[k]; !ok {
				at[k], m.refusals = len(m.refusals), append(m.refusals, SubscribeRefusal{Client: k.client, Filter: r.Filter, Granted: true})
			}
			into := &m.refusals[at[k]]
			if r.At.After(into.At) {
				into.At = r.At
			}
			into.Code, into.Count = cmp.Or(into.Code, r.Code), max(into.Count, r.Count)
			into.Stayed, into.Granted = into.Stayed || r.Stayed, into.Granted && r.Granted
			into.User = cmp.Or(into.User, r.User)
			into.Self = into.Self || src.kind == Probe
			into.Sources = append(into.Sources, src.name)
		}
	}
	for _, sub := range m.subs {
		if i, ok := at[key{sub.Client, sub.Filter}]; ok && !sub.Presumed && !sub.Inferred {
			m.refusals[i].Granted = true
		}
	}
	for i := range m.refusals {
		r := &m.refusals[i]
		if c, ok := findClient(m.clients, r.Client); ok && m.clients[c].Online() && m.clients[c].Since.Sub(r.At) < clockSlack {
			r.Stayed = true
		}
	}
	slices.SortFunc(m.refusals, func(a, b SubscribeRefusal) int {
		return cmp.Or(strings.Compare(a.Client, b.Client), strings.Compare(a.Filter, b.Filter))
	})
}

// denials takes the highest count where sources saw the same refusals.
func (m *merger) denials() []Denial {
	most := map[key]Denial{}
	for _, src := range m.sources {
		for _, d := range src.denials {
			if k := (key{m.name(d.Client), d.Topic}); d.Count > most[k].Count {
				most[k] = Denial{k.client, d.Topic, d.Code, d.Count}
			}
		}
	}
	list := slices.AppendSeq([]Denial{}, maps.Values(most))
	slices.SortFunc(list, func(a, b Denial) int {
		return cmp.Or(b.Count-a.Count, strings.Compare(a.Client, b.Client), strings.Compare(a.Topic, b.Topic))
	})
	return list
}
