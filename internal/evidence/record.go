package evidence

import (
	"iter"
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

const (
	maxSessions = 1_000_000
	maxFilters  = 2_000_000
)

// status is what one source believes of a session or a subscription.
type status uint8

const (
	ended    status = iota
	unlikely        // it has probably ended, but the source cannot tell
	likely          // it has probably not, but the source cannot tell
	held
)

// claim is a source's word on whether something exists.
type claim struct {
	status status
	epoch  epoch
	began  instant // since when it is known to have existed
	at     instant // the last word on it
}

// hold records that it exists now. The source would see it end by these events.
func (c *claim) hold(s *Source, events Events, at instant) {
	from, _ := s.watch.start(events)
	if c.status != held || c.epoch < from || c.at < s.floor() {
		c.began = at
	}
	c.status, c.epoch, c.at = held, s.watch.epoch, at
}

// lower records a doubt or an end.
func (c *claim) lower(to status, at instant) {
	if c.status > to {
		c.status, c.at = to, at
	}
}

// entry is one client, with each source's record of it.
type entry struct {
	name    string
	records []*record
	link    *link // nil for most
	// merged is the latest merge of the records. view is that with the sockets added, or nil if it is out of date.
	merged, view *view
}

// all is the client's records, under any name.
func (e *entry) all() []*record {
	if e.joined() == nil {
		return e.records
	}
	return slices.Concat(e.records, e.joined())
}

func (e *entry) of(s *Source) *record {
	for _, r := range e.records {
		if r.source == s {
			return r
		}
	}
	return nil
}

type clientTable struct {
	byName  map[string]*entry
	list    []*entry
	sorted  bool // list is in order of name
	sockets socketTable
}

// entry finds or adds a client.
func (t *clientTable) entry(name string) *entry {
	e := t.byName[name]
	if e == nil {
		e = &entry{name: strings.Clone(name)}
		t.byName[e.name] = e
		t.list = append(t.list, e)
		t.sorted = false
	}
	return e
}

func (t *clientTable) sort() {
	if !t.sorted {
		slices.SortFunc(t.list, func(a, b *entry) int { return strings.Compare(a.name, b.name) })
		t.sorted = true
	}
}

// removeUnknown drops the clients that no source has a record of, unless a socket lists them.
func (t *clientTable) removeUnknown() {
	t.list = slices.DeleteFunc(t.list, func(e *entry) bool {
		unknown := len(e.records) == 0 && (e.view == nil || e.view.socket == nil)
		if unknown {
			delete(t.byName, e.name)
		}
		return unknown
	})
}

// record is one source's account of one client.
type record struct {
	claim
	source *Source
	entry  *entry

	address, user, protocol string
	farewell                *string // the log line that says how it left, if there is one
	connected, persistent   *bool
	since                   instant // when it connected or, if it is offline, when it left
	cleared                 instant // what it held before this has certainly ended
	// The epochs in which the source saw its session and its connection begin; 0 if it did not.
	sessionEpoch, connectionEpoch epoch
	nameless                      bool // the entry's name is its address
	bridge                        bool
	anonymous                     bool // its connect had no user name
	port                          uint16
	// Its last connect asked for a clean session, or to resume one. Neither is set if that was not seen.
	clean, resumes bool

	filters    filterList
	deliveries *deliveries
	extra      *extra
}

// extra is what few clients have.
type extra struct {
	formerAddresses   []string
	takeovers         int
	takenOver         instant
	queued, dropped   *int64
	queueRises        int32
	dropping          bool
	droppingSince     instant
	resubscribes      *resubscribes // on this connection
	replays           model.Replays
	replayed          bool       // on this connection
	refused           []*refusal // on this connection
	wire              *model.Wire
	publishes         []model.Published
	inferredPublishes []model.Published // on its latest connection that had any
	topics            []string          // on any connection
	will              *string
	denied            bool // some publish of its own was
	unexplained       *delivery
	oversize          oversize
}

func (r *record) more() *extra {
	if r.extra == nil {
		r.extra = new(extra)
	}
	return r.extra
}

func (r *record) online() bool  { return r.connected != nil && *r.connected }
func (r *record) offline() bool { return r.connected != nil && !*r.connected }

// known reports whether there is a record, of a client that certainly existed.
func (r *record) known() bool { return r != nil && r.epoch != 0 }

func (r *record) keepsSession() bool { return r.persistent != nil && *r.persistent }

// filter is one source's account of one subscription.
type filter struct {
	claim
	text    string
	qos     *int
	options *model.Options
	remarks *remarks
	// since is when it was made if sinceExact, and otherwise when it was first seen.
	since      instant
	sinceExact bool
	// unsubscribed is set if it ended so, within the session that is still going on.
	unsubscribed bool
	// resumable is set if it is in doubt only because its session was.
	resumable  bool
	heldBefore time.Duration // in earlier sessions
	inference  *Inference
}

// remarks is what few subscriptions have, as in a Holding.
type remarks struct{ note, matches string }

func remarksOf(note, matches string) *remarks {
	if note == "" && matches == "" {
		return nil
	}
	return &remarks{note, matches}
}

// filterList has an index only once it is long: most clients hold a filter or two.
type filterList struct {
	list  []*filter
	index map[string]*filter
}

const longFilterList = 8

func (l *filterList) find(text string) *filter {
	if l.index != nil {
		return l.index[text]
	}
	for _, f := range l.list {
		if f.text == text {
			return f
		}
	}
	return nil
}

func (l *filterList) add(f *filter) {
	l.list = append(l.list, f)
	if l.index != nil {
		l.index[f.text] = f
	} else if len(l.list) > longFilterList {
		l.index = make(map[string]*filter, len(l.list))
		for _, f := range l.list {
			l.index[f.text] = f
		}
	}
}

// remove returns how many filters it removed.
func (l *filterList) remove(unwanted func(*filter) bool) int {
	before := len(l.list)
	l.list = slices.DeleteFunc(l.list, func(f *filter) bool {
		gone := unwanted(f)
		if gone {
			delete(l.index, f.text)
		}
		return gone
	})
	return before - len(l.list)
}

// records yields the source's records.
func (s *Source) records() iter.Seq[*record] {
	return func(yield func(*record) bool) {
		for _, e := range s.store.clients.list {
			if r := e.of(s); r != nil && !yield(r) {
				return
			}
		}
	}
}

// find returns the source's record of a client, or nil.
func (s *Source) find(name string) *record {
	if e := s.store.clients.byName[name]; e != nil {
		return e.of(s)
	}
	return nil
}

// touch has a client's records merged again.
func (st *Store) touch(e *entry) {
	st.changes++
	e.view = nil
}

// edit finds or adds a record that is about to change. A new one has ended. Past
// the limit it returns one that is not kept.
func (s *Source) edit(name string) *record {
	table := &s.store.clients
	e := table.byName[name]
	if e != nil {
		s.store.touch(e)
		if r := e.of(s); r != nil {
			return r
		}
	}
	if s.sessions >= maxSessions {
		s.overflow(show.Count(maxSessions) + " clients")
		return &record{source: s, entry: new(entry)}
	}
	if e == nil {
		e = table.entry(name)
		s.store.touch(e)
	}
	r := &record{source: s, entry: e}
	e.records = append(e.records, r)
	s.sessions++
	return r
}

// filter finds or adds a subscription, as edit does a record.
func (r *record) filter(text string) *filter {
	if f := r.filters.find(text); f != nil {
		return f
	}
	f := &filter{text: strings.Clone(text)}
	if r.source.filters >= maxFilters {
		r.source.overflow(show.Count(maxFilters) + " subscriptions")
	} else if r.entry.records != nil {
		r.filters.add(f)
		r.source.filters++
		r.source.store.ledger.expect(r.entry, f.text)
	}
	return f
}

func (s *Source) overflow(limit string) {
	s.listing.overflowed = true
	s.breakWith(model.Gap{Code: model.LimitReached, Cause: limit}, s.through)
}
