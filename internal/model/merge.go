package model

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"time"
)

const (
	// clockSlack is how far apart two streams may date one event.
	clockSlack = 2 * time.Second
	// copySlack is how far apart files may be dated that were copied together.
	copySlack = time.Minute
)

// merged is the one picture that the sources' accounts make.
type merged struct {
	clients  []Client
	subs     []Subscription
	refusals []SubscribeRefusal
	// ended is what has ended lately, because the broker's counts lag behind.
	ended struct{ subs, connections []span }
	// Of the other clients: whether each session's subscribes were all in sight,
	// and each connection's refusals.
	allSubscribesSeen, allRefusalsSeen bool
}

type span struct {
	from, to time.Time
	filter   string
}

// view is one source's account of one client.
type view struct {
	src *Source
	*session
}

type merger struct {
	merged
	sources    []*Source
	start, now time.Time
	names      map[string]string // the IDs of clients that a capture knows by address
	countedAt  time.Time         // when the broker's counts were taken; zero if never
}

// run needs every source locked.
func (m *merger) run() {
	m.allSubscribesSeen, m.allRefusalsSeen = true, true
	m.clients, m.subs, m.refusals = []Client{}, []Subscription{}, []SubscribeRefusal{}
	m.nameAddresses()
	byName := map[string][]view{}
	for _, src := range m.sources {
		for name, ses := range src.sessions {
			name = m.name(name)
			byName[name] = append(byName[name], view{src, ses})
		}
	}
	for name, views := range byName {
		m.client(name, views)
	}
	slices.SortFunc(m.clients, func(a, b Client) int { return strings.Compare(a.Name(), b.Name()) })
	m.mergeRefusals()
}

func findClient(clients []Client, name string) (int, bool) {
	return sort.Find(len(clients), func(i int) int { return strings.Compare(name, clients[i].Name()) })
}

func (m *merger) through(s *Source) time.Time {
	if s.following {
		return m.now
	}
	return s.through
}

// overrules reports whether an end that by saw at a time outweighs what src
// said at another. A file may be older than its date, so any end holds against
// it for as long as by would have seen the thing begin again.
func (m *merger) overrules(by *Source, end time.Time, sight Sight, src *Source, said time.Time) bool {
	switch {
	case by == src || src.kind == Probe || by.kind == File:
		return false
	case src.kind == File && by.sight&sight != 0:
		return m.through(by).Add(copySlack).After(said)
	case src.kind == Stream:
		return end.Sub(said) > clockSlack
	}
	return end.After(said)
}

// outlived reports whether a source that has no word of something knows that it is over.
func (m *merger) outlived(v view, said time.Time, lacks func(*Source) bool) bool {
	return v.src.kind != Probe && slices.ContainsFunc(m.sources, func(by *Source) bool {
		if by == v.src || by.kind != Poll || !lacks(by) {
			return false
		}
		if v.src.kind == File { // it is older than any listing, whatever its date
			return !by.listing.previous.IsZero()
		}
		return by.listing.previous.After(said)
	})
}

func (m *merger) client(name string, views []view) {
	// The latest word comes first, and a file last.
	slices.SortStableFunc(views, func(a, b view) int {
		if a.src.kind != b.src.kind && (a.src.kind == File || b.src.kind == File) {
			return cmp.Compare(a.src.kind, b.src.kind)
		}
		return b.at.Compare(a.at)
	})
	c := Client{Gone: true, Presumed: true, DeliveryRate: DeliveryRate{Basis: Unknown}}
	listed, whole := false, false
	for i, v := range views {
		// A capture knows a connection from before it began by address, and later ones by ID.
		if c.Received != nil && v.Received != nil && slices.ContainsFunc(views[:i], func(o view) bool { return o.src == v.src && o.Received != nil }) {
			*c.Received += *v.Received
		}
		c.fill(v, m.through(v.src))
		listed = listed || v.src.sight&ListsDeparted != 0
		whole = whole || v.seesWhole() && v.src.following
		c.current = c.current || m.current(v.src, SeesConnects)
	}
	alive := slices.DeleteFunc(slices.Clone(views), func(v view) bool { return !m.stands(name, v, views, &c) })
	for _, v := range alive {
		c.Gone, c.Presumed = false, c.Presumed && v.Presumed
	}
	if v := views[0]; c.Offline() && !m.countedAt.IsZero() && c.Since.After(m.countedAt) && !v.connectedAt.IsZero() {
		m.ended.connections = append(m.ended.connections, span{from: v.connectedAt, to: c.Since})
	}
	m.subscriptions(name, &c, views, alive)
	if c.Gone {
		if !listed || c.Self {
			return
		}
		c.Connected, c.Presumed = no, false
	}
	m.clients = append(m.clients, c)
	if !c.Self && !c.Gone {
		m.allSubscribesSeen = m.allSubscribesSeen && whole
		m.allRefusalsSeen = m.allRefusalsSeen && (c.Offline() || m.refusalsSeen(&c, views))
	}
}

// stands reports whether a source's word that a session exists still holds.
func (m *merger) stands(name string, v view, views []view, c *Client) bool {
	if v.Gone || m.outlived(v, v.at, func(by *Source) bool { return by.sessions[name] == nil }) {
		return false
	}
	return !slices.ContainsFunc(views, func(by view) bool {
		// A stream that did not see the connect only guesses that the session is gone.
		guess := by.Persistent == nil && by.src.kind == Stream
		if guess && (c.Persistent != nil && *c.Persistent || v.src.kind != Stream && by.at.Before(v.at)) {
			return false
		}
		return by.Gone && m.overrules(by.src, by.at, SeesConnects, v.src, v.at)
	})
}

// fill adds what a view knows and c does not.
func (c *Client) fill(v view, through time.Time) {
	if c.Connected == nil {
		c.Connected = v.Connected
	}
	if v.Connected != nil && *v.Connected == *c.Connected && (c.Since.IsZero() || v.Since.Before(c.Since) && c.Since.Sub(v.Since) < clockSlack) {
		c.Since = v.Since
	}
	if c.Received == nil && v.Received != nil {
		c.Received = new(*v.Received)
		if seconds := cmp.Or(v.countedTo, through).Sub(v.countedFrom).Seconds(); seconds >= 1 && !v.countedFrom.IsZero() {
			c.DeliveryRate = DeliveryRate{new(float64(*v.Received-v.baseline) / seconds), Measured}
		}
	}
	c.ID, c.Address = cmp.Or(c.ID, v.ID), cmp.Or(c.Address, v.Address)
	c.User, c.Protocol = cmp.Or(c.User, v.User), cmp.Or(c.Protocol, v.Protocol)
	c.Persistent, c.Wire = cmp.Or(c.Persistent, v.Persistent), cmp.Or(c.Wire, v.Wire)
	c.Queued, c.Dropped = cmp.Or(c.Queued, v.Queued), cmp.Or(c.Dropped, v.Dropped)
	c.Bridge, c.Dropping, c.DroppingSince = c.Bridge || v.Bridge, c.Dropping || v.Dropping, cmp.Or(c.DroppingSince, v.DroppingSince)
	c.QueueRises = max(c.QueueRises, v.QueueRises)
	if c.DeliveriesSeen = c.DeliveriesSeen || v.src.kind == Stream && v.Received != nil; v.Snapshots > c.Snapshots {
		c.Replays = v.Replays
	}
	if v.Takeovers > c.Takeovers {
		c.Takeovers, c.TakenOver = v.Takeovers, v.TakenOver
	}
	c.AllSubscriptionsSeen = c.AllSubscriptionsSeen || v.seesWhole()
	c.Self = c.Self || v.src.kind == Probe
	if !slices.Contains(c.Sources, v.src.name) {
		c.Sources = append(c.Sources, v.src.name)
	}
}

func (m *merger) subscriptions(name string, c *Client, views, alive []view) {
	for i, first := range views {
		for filter := range first.subs {
			if slices.ContainsFunc(views[:i], func(v view) bool { return v.subs[filter] != nil }) {
				continue
			}
			sub := Subscription{Client: name, Filter: filter, Self: c.Self, Presumed: true, Inferred: true, stale: true}
			var last span
			for _, v := range views {
				switch h := v.subs[filter]; {
				case h == nil:
				case h.state == inForce && slices.Contains(alive, v) && m.holds(name, v, h, views),
					h.state == dormant && !c.Gone && c.Persistent != nil && *c.Persistent:
					sub.fill(v, h, m.through(v.src))
					sub.current = sub.current || m.current(v.src, SeesSubscribes) || m.watchedSince(m.through(v.src))
				case h.at.After(last.to) && !h.Since.IsZero():
					last = span{h.Since, h.at, filter}
				}
			}
			if sub.Sources != nil {
				sub.Presumed = sub.Presumed || sub.stale || c.Presumed
				m.subs = append(m.subs, sub)
			} else if !m.countedAt.IsZero() && last.to.After(m.countedAt) {
				m.ended.subs = append(m.ended.subs, last)
			}
		}
	}
}

// holds reports whether a source's word that a subscription is in force still holds.
func (m *merger) holds(name string, v view, h *held, views []view) bool {
	for _, by := range views {
		other := by.subs[h.Filter]
		switch {
		case other != nil && other.state == inForce:
		case other != nil && other.state == removed && m.overrules(by.src, other.at, SeesSubscribes, v.src, h.at),
			!by.cleared.IsZero() && m.overrules(by.src, by.cleared, SeesSubscribes, v.src, h.at) && (v.src.kind != File || by.whole || by.cleared.After(h.at)):
			return false
		}
	}
	return !m.outlived(v, h.at, func(by *Source) bool {
		ses := by.sessions[name]
		return ses == nil || ses.subs[h.Filter] == nil
	})
}

// fill adds a view's account. The earliest evidence sets the age.
func (s *Subscription) fill(v view, h *held, through time.Time) {
	if since := cmp.Or(h.Since, through); s.Sources == nil || since.Before(s.Since) {
		s.Since, s.SinceExact = since, h.SinceExact
	}
	s.QoS, s.Options, s.Note = cmp.Or(s.QoS, h.QoS), cmp.Or(s.Options, h.Options), cmp.Or(s.Note, h.Note)
	if h.Inferred {
		s.DeliveryRate, s.Confidence, s.Narrowest = h.DeliveryRate, h.Confidence, h.Narrowest
	}
	s.Inferred, s.Presumed, s.stale = s.Inferred && h.Inferred, s.Presumed && h.Presumed, s.stale && h.stale
	s.Sources = append(s.Sources, v.src.name)
}
