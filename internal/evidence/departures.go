package evidence

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/model"
)

// maxDepartures is how many of the latest are listed, of each sort.
const maxDepartures = 1000

// Left is Disconnected, with the log line that says how.
func (s *Source) Left(stamp time.Time, name, line string) {
	s.lock()
	defer s.unlock()
	s.report(Disconnects, name, "", stamp)
	at := s.date(stamp)
	if s.store.isBridge(name) {
		return
	}
	r := s.edit(name)
	r.disconnect(at)
	if line != "" {
		r.farewell = new(strings.Clone(line))
	}
	s.noteEnd()
}

// departure is the record of a named client's last leaving, or nil if it may be connected. It needs the view up to date.
func (e *entry) departure() *record {
	if e.view != nil && e.view.session != nil && !e.view.session.Offline() {
		return nil
	}
	var last *record
	for _, r := range e.records {
		if !r.offline() || r.nameless || r.source.kind != Stream {
			continue
		}
		if last == nil || r.since.sub(last.since) > clockSlack || last.farewell == nil && last.since.sub(r.since) <= clockSlack {
			last = r
		}
	}
	return last
}

func (e *entry) lastPublishes() (list []model.Published) {
	for _, r := range e.all() {
		if r.extra != nil {
			list = bestPublishes(bestPublishes(list, r.extra.publishes), r.extra.inferredPublishes)
		}
	}
	return list
}

// keepInferredPublishes lets what was inferred of a connection outlast it.
func (st *Store) keepInferredPublishes() {
	for _, k := range st.clients.sockets.byName {
		if k.owner != nil && len(k.owner.records) > 0 && len(k.publishes) > 0 {
			k.owner.records[0].more().inferredPublishes = k.publishes
		}
	}
}

// departures lists the publishers, then the others that have a line, then the rest. Clients with
// made-up IDs are among those, and cannot crowd the others out. It needs the views up to date.
func (st *Store) departures() []model.Departure {
	var publishers, logged, others []*record
	for _, e := range st.clients.list {
		switch r := e.departure(); {
		case r == nil || st.isAuditors(Ejection{ID: e.name}):
		case len(e.lastPublishes()) > 0:
			publishers = append(publishers, r)
		case r.farewell != nil:
			logged = append(logged, r)
		default:
			others = append(others, r)
		}
	}
	var list []model.Departure
	for _, records := range [][]*record{publishers, logged, others} {
		slices.SortFunc(records, func(a, b *record) int {
			return cmp.Or(cmp.Compare(b.since, a.since), strings.Compare(a.entry.name, b.entry.name))
		})
		for _, r := range records[:min(len(records), maxDepartures)] {
			publishes := append([]model.Published{}, r.entry.lastPublishes()...)
			list = append(list, model.Departure{
				Client: r.entry.name, Publishes: publishes, At: r.since.time(), Line: *cmp.Or(r.farewell, new("")), Session: r.lastSession(publishes),
			})
		}
	}
	return list
}
