package evidence

import (
	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

const maxVisits = 1000

// visits lists the broad filters that a live source has seen end since a time. It needs the views up to date.
func (st *Store) visits(since instant) []model.Visit {
	list := []model.Visit{}
	for _, e := range st.clients.list {
		listed := len(list)
		for _, r := range e.records {
			// One source's word is enough, and two would list it twice.
			if !r.source.following || r.nameless || len(list) > listed || st.isOwn(e) {
				continue
			}
			for _, f := range r.filters.list {
				end := r.endOf(f)
				if end < since || f.since == 0 || len(list) == maxVisits || !topic.IsBroad(topic.Path(f.text)) {
					continue
				}
				if e.view == nil || e.view.holding(f.text) == nil {
					list = append(list, model.Visit{Client: e.name, Filter: f.text, Since: f.since.time(), Until: end.time()})
				}
			}
		}
	}
	return list
}

// endOf is when a filter ended, or its client left; zero if neither is so.
func (r *record) endOf(f *filter) instant {
	switch {
	case f.status == ended:
		return f.at
	case r.offline():
		return r.since
	}
	return 0
}
