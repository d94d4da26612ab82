package model

import (
	"slices"
	"time"

	"mqttaudit/internal/topic"
)

// dropDisproved removes what was only presumed, if the broker's counts leave no room for it.
func (m *merger) dropDisproved(c *counts) {
	if c.at.IsZero() {
		return
	}
	m.dropSessions(c)
	counted := func(s Subscription) bool { return s.Presumed && !s.stale && topic.Path(s.Filter) == s.Filter }
	if surplus := m.tally(c).subs; surplus != nil && *surplus < 0 {
		if kept := slices.DeleteFunc(slices.Clone(m.subs), counted); len(m.subs)-len(kept) <= -*surplus {
			m.subs = kept
		}
	}
}

func (m *merger) dropSessions(c *counts) {
	total, hasTotal := c.values[StatSessions]
	connected, hasConnected := c.values[StatConnected]
	room := total - connected
	for _, client := range m.clients {
		if client.Offline() && !client.Presumed && !client.Gone {
			room--
		}
	}
	if !hasTotal || !hasConnected || room > 0 {
		return
	}
	m.clients = slices.DeleteFunc(m.clients, func(client Client) bool {
		return client.Offline() && client.Presumed && client.Since.Before(c.at)
	})
	m.subs = slices.DeleteFunc(m.subs, func(sub Subscription) bool {
		_, ok := findClient(m.clients, sub.Client)
		return !ok
	})
}

// tally compares the broker's counts with what was known when they were taken.
type tally struct {
	subs, shared, clients *int // the broker's count less the known; negative if evidence is out of date
}

func (m *merger) tally(c *counts) (t tally) {
	less := func(stat Stat, known int) *int {
		if n, ok := c.values[stat]; ok {
			return new(int(n) - known)
		}
		return nil
	}
	var plain, shared, online, offline int
	count := func(filter string, since time.Time, exact bool) {
		switch group, _ := topic.Split(filter); {
		case exact && since.After(m.countedAt):
		case group != "":
			shared++
		default:
			plain++
		}
	}
	for _, sub := range m.subs {
		if !sub.stale && !sub.Inferred {
			count(sub.Filter, sub.Since, sub.SinceExact)
		}
	}
	for _, s := range m.ended.subs {
		count(s.filter, s.from, true)
	}
	for _, client := range m.clients {
		switch {
		case client.Gone || client.ID == "" || client.Connected == nil && client.Presumed || client.Since.After(m.countedAt):
		case client.Offline():
			offline++
		default:
			online++
		}
	}
	for _, s := range m.ended.connections {
		if !s.from.After(m.countedAt) {
			online++
		}
	}
	t = tally{less(StatSubscriptions, plain), less(StatShared, shared), less(StatSessions, online+offline)}
	if t.clients == nil {
		t.clients = less(StatConnected, online)
	}
	return t
}
