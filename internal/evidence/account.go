package evidence

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"mqttaudit/internal/coverage"
	"mqttaudit/internal/model"
)

// Account is the sources' evidence merged, at one moment. It shares nothing that can change.
type Account struct {
	Broker   model.Broker
	Branches []model.Branch
	Sources  []string
	// Clients is in order of name, and Subscriptions of client and filter. Only counted deliveries have a rate.
	Clients       []model.Client
	Subscriptions []model.Subscription
	Refusals      []model.SubscribeRefusal
	Denials       []model.Denial
	Ejections     []model.Ejection
	Departures    []model.Departure
	Intake        model.Intake
	Senders       []model.Sender
	Visits        []model.Visit
	Bridges       []model.Bridge

	// Receipts and Tallies have the connected clients whose messages are counted.
	Receipts   map[*model.Session]Receipt
	Tallies    map[*model.Holding]Tally
	Carried    map[*model.Holding]Carried
	HasSockets bool

	Facts        *coverage.Evidence
	SeesConnects bool
	// Rules is nil if none are known. RulesSource names their source.
	Rules       Rules
	RulesSource string
	// From the broker's counters; nil if they do not tell.
	FanOut, TrafficSeen *float64
	Dropped             *int64
	Backlogs            []Backlog
}

// Account merges the sources, for an audit that judges the period up to now.
func (st *Store) Account(since, now time.Time) *Account {
	st.mu.Lock()
	defer st.mu.Unlock()
	at := instantOf(now)
	st.settle(at)
	st.refresh(at)
	a := &Account{
		Broker:   st.describeBroker(),
		Branches: append([]model.Branch{}, st.branches...),
		Sources:  []string{},
		Refusals: st.mergedRefusals(),
		Denials:  st.mergedDenials(),
		Visits:   st.visits(instantOf(since)),
		Facts:    st.facts(instantOf(since), at),
	}
	a.Ejections, a.Departures = st.mergedEjections(instantOf(since)), st.departures()
	a.Intake, a.Senders = st.intake(at), st.senders()
	for _, s := range st.sources {
		a.addSource(s)
	}
	a.Dropped = cmp.Or(a.Dropped, st.risen(model.StatDropped, instantOf(since), at))
	a.Intake.Counted = st.deniedPublishes(instantOf(since), at)
	a.Bridges = st.mergedBridges(at)
	a.addClients(st.clients.list, at)
	st.addReceipts(a, at)
	return a
}

// Broker is the broker, as it has described itself so far.
func (st *Store) Broker() model.Broker {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.describeBroker()
}

func (st *Store) describeBroker() model.Broker {
	b := st.broker
	b.Sys = maps.Clone(b.Sys)
	b.Counters = st.counters()
	return b
}

func (a *Account) addSource(s *Source) {
	configures, settings := s == s.store.configuration, &s.store.settings
	if s.from != 0 || s.sessions > 0 || s.kind == Probe || s.watch.ever != 0 || configures && (settings.Summary != nil || settings.Rules != nil) {
		a.Sources = append(a.Sources, s.name)
	}
	if configures {
		a.Rules, a.RulesSource = settings.Rules, s.name
	}
	a.SeesConnects = a.SeesConnects || s.kind == Stream && s.watch.ever.has(Connects)
	a.FanOut = cmp.Or(a.FanOut, s.counts.fanOut())
	a.TrafficSeen = cmp.Or(a.TrafficSeen, s.counts.trafficSeen())
	if !s.countsNoDrops {
		a.Dropped = cmp.Or(a.Dropped, s.counts.dropped())
	}
	if a.Backlogs == nil {
		a.Backlogs = slices.Clone(s.counts.backlogs)
	}
}

func (a *Account) addClients(entries []*entry, now instant) {
	clients, subs := 0, 0
	for _, e := range entries {
		if e.view != nil && e.view.session != nil {
			clients++
			subs += len(e.view.subs)
		}
	}
	a.Clients = make([]model.Client, 0, clients)
	a.Subscriptions = make([]model.Subscription, 0, subs)
	for _, e := range entries {
		if e.view == nil || e.view.session == nil {
			continue
		}
		a.Clients = append(a.Clients, e.client(now))
		for _, h := range e.view.subs {
			a.Subscriptions = append(a.Subscriptions, h.subscription())
		}
	}
}

// client adds the deliveries, which change too often to be part of the view.
func (e *entry) client(now instant) model.Client {
	c := model.Client{Session: e.view.session, DeliveryRate: model.DeliveryRate{Basis: model.Unknown}}
	var counter *Source
	for _, r := range surestFirst(e.all()) {
		d := r.deliveries
		switch {
		case d == nil:
		case counter == nil:
			counter, c.Received = r.source, new(d.count)
			seconds := cmp.Or(d.to, r.source.present(now)).sub(d.from).Seconds()
			if seconds >= r.source.leastSpan() && d.from != 0 {
				c.DeliveryRate = model.DeliveryRate{Rate: new(float64(d.count-d.before) / seconds), Basis: model.Measured}
			}
		case counter == r.source: // a capture knows a connection from before it began by address, and later ones by ID
			*c.Received += d.count
		}
	}
	return c
}

// leastSpan is the fewest seconds that give a rate. Over ten times their age, old counters are out by a tenth at most.
func (s *Source) leastSpan() float64 {
	if s.kind != Poll {
		return 1
	}
	return max(1, 10*s.store.broker.CounterAgeSeconds)
}

func (h heldView) subscription() model.Subscription {
	sub := model.Subscription{Holding: h.Holding, Since: h.since.time(), SinceExact: h.sinceExact, SecondsHeldBefore: h.heldBefore.Seconds()}
	sub.Basis = model.Unknown
	if h.rate != nil {
		sub.DeliveryRate = model.DeliveryRate{Rate: h.rate, Basis: model.Measured}
	}
	return sub
}

// EachClient calls f with each client in sight and its subscriptions, copying neither.
// It must not keep the list, or call the Store.
func (st *Store) EachClient(f func(*model.Session, []*model.Holding)) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.refresh(instantNow())
	var holdings []*model.Holding
	for _, e := range st.clients.list {
		if e.view != nil && e.view.session != nil {
			holdings = e.view.appendHoldings(holdings[:0])
			f(e.view.session, holdings)
		}
	}
}

// EachClientAt is EachClient for those at some canonical addresses, without what only their sockets show. It merges no others.
func (st *Store) EachClientAt(addresses map[string]bool, f func(*model.Session, []*model.Holding)) {
	st.mu.Lock()
	defer st.mu.Unlock()
	now := instantNow()
	st.checkProofs(now)
	st.joinAddresses()
	st.clients.sort()
	portless, names := st.portlessListing(), sourceNames{}
	isWanted := func(r *record) bool { return addresses[CanonicalAddress(r.address)] }
	for _, e := range st.clients.list {
		if e.joinedTo() != nil || e.doubles(portless) || !slices.ContainsFunc(e.all(), isWanted) {
			continue
		}
		if v := st.merge(e, now, names); v.session != nil && addresses[CanonicalAddress(v.session.Address)] {
			f(v.session, v.appendHoldings(nil))
		}
	}
}

func (v *view) appendHoldings(list []*model.Holding) []*model.Holding {
	for _, h := range v.subs {
		list = append(list, h.Holding)
	}
	return list
}
