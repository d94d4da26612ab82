package evidence

import (
	"time"

	"mqttaudit/internal/model"
)

// Receipt is what is known of the messages that one client is sent, whatever their filter.
type Receipt struct {
	// Messages were counted over the period, which is zero if none were. Polled is set if the broker counted them.
	Messages uint64
	From, To time.Time
	Polled   bool
	// Unacknowledged is the messages in flight, if it has acknowledged none for a while.
	Unacknowledged int
	// TooLarge is the size of a message that the broker lately kept back for its size.
	TooLarge int
}

// window is a connection's messages in flight.
type window struct {
	terms   terms
	unacked int
	since   instant // it last moved
}

func (d *deliveries) await(now terms, at instant) {
	if d.window.terms != now || d.window.unacked == 0 {
		d.window = window{terms: now, since: at}
	}
	d.window.unacked++
}

// Acknowledged states that a client has taken a message of QoS 1 or 2 out of flight.
func (s *Source) Acknowledged(stamp time.Time, name string) {
	s.lock()
	defer s.unlock()
	if r := s.find(name); r != nil && r.deliveries != nil {
		r.deliveries.acknowledged++
		w := &r.deliveries.window
		w.unacked, w.since = max(w.unacked-1, 0), s.date(stamp)
	}
}

// oversize is a message that was too large for a client.
type oversize struct {
	bytes int
	at    instant
}

// TooLarge states that the broker kept a message from a client for its Maximum Packet Size.
func (s *Source) TooLarge(stamp time.Time, name string, bytes int) {
	s.lock()
	defer s.unlock()
	if r := s.find(name); r != nil {
		r.more().oversize = oversize{bytes, s.date(stamp)}
	}
}

func (e *entry) receipt(now instant) (receipt Receipt) {
	for _, r := range e.all() {
		s, d := r.source, r.deliveries
		present := s.present(now)
		if x := r.extra; x != nil && r.online() && x.oversize.at >= r.since && present.sub(x.oversize.at) < missMemory {
			receipt.TooLarge = max(receipt.TooLarge, x.oversize.bytes)
		}
		if d == nil || !r.counts() && !s.listing.current {
			continue
		}
		if d.window.terms == r.terms(0) && present.sub(d.window.since) >= deliveryGrace {
			receipt.Unacknowledged = max(receipt.Unacknowledged, d.window.unacked)
		}
		if !receipt.From.IsZero() && !receipt.Polled {
			continue
		}
		receipt.Messages, receipt.Polled = d.count-d.before, s.kind == Poll
		receipt.From, receipt.To = d.from.time(), present.time()
		if receipt.Polled {
			receipt.To = d.hasAllUntil.time()
		}
	}
	return receipt
}

// addReceipts adds what the sources count of each connected client.
func (st *Store) addReceipts(a *Account, now instant) {
	a.Receipts, a.Tallies = map[*model.Session]Receipt{}, map[*model.Holding]Tally{}
	a.Carried = map[*model.Holding]Carried{}
	culprits := map[*audience]bool{}
	a.HasSockets = st.clients.sockets.source != nil
	for _, e := range st.clients.list {
		v := e.view
		if v == nil || len(v.subs) == 0 || v.session.Offline() || v.session.Self {
			continue
		}
		if receipt := e.receipt(now); receipt != (Receipt{}) {
			a.Receipts[v.session] = receipt
		}
		if v.socket != nil {
			a.addCarried(v)
		}
		r := e.counter()
		if r == nil {
			continue
		}
		for _, h := range v.subs {
			if t, ok := st.tallyOf(e, r, h.Filter, now, culprits); ok {
				a.Tallies[h.Holding] = t
			}
		}
	}
}

// Carried is how much of a known filter's traffic a connection's bytes have.
type Carried struct {
	Filter          string
	Matched, Missed int
	Topic           string // one that it misses
	// Unsure is set if other topics have the same bytes.
	Unsure bool
}

// Carries replaces what a connection's bytes, from a time on, show of its known filters.
func (s *Source) Carries(since time.Time, name string, filters []Carried) {
	s.lock()
	defer s.unlock()
	if k := s.store.socketOf(name); k != nil {
		k.carried, k.carriedFrom = make(map[string]Carried, len(filters)), instantOf(since)
		for _, c := range filters {
			k.carried[c.Filter] = c
		}
	}
}

// addCarried leaves out a filter that was made after its messages began to be counted.
func (a *Account) addCarried(v *view) {
	for _, h := range v.subs {
		if c, ok := v.socket.carried[h.Filter]; ok && (h.since <= v.socket.carriedFrom || c.Missed == 0) {
			a.Carried[h.Holding] = c
		}
	}
}
