package evidence

import (
	"cmp"
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

// noteOwnMount finds the auditor's own mount point in a listing.
func (st *Store) noteOwnMount(l *Listing) {
	for i := range l.Clients {
		if e := st.clients.byName[l.Clients[i].Name()]; e != nil && st.isOwn(e) {
			st.mount = l.Clients[i].Mount
		}
	}
}

// matches is a subscription's path among the topics as the auditor is sent them. It is empty if its filter says that.
func (st *Store) matches(sub *Subscription) string {
	plain := topic.Path(sub.Filter)
	path := cmp.Or(sub.Path, plain)
	if sub.Mount != st.mount && !topic.IsSystem(path) {
		var within bool
		if path, within = strings.CutPrefix(sub.Mount+path, st.mount); !within {
			path = model.Elsewhere + path
		}
	}
	if path == plain {
		return ""
	}
	return path
}
