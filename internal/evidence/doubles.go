package evidence

import (
	"net/netip"
	"slices"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

// portlessListing is a source that lists every client and filter, but not the ports that they connect from. It may be nil.
func (st *Store) portlessListing() *Source {
	for _, s := range st.sources {
		if s.kind != Poll || !s.listing.current || !s.listing.complete.Has(model.Clients) || !s.listing.complete.Has(model.PlainSubscriptions) {
			continue
		}
		portless := false
		for r := range s.records() {
			if _, err := netip.ParseAddrPort(r.address); err == nil {
				portless = false
				break
			}
			portless = portless || r.online()
		}
		if portless {
			return s
		}
	}
	return nil
}

// doubles reports whether a connection that is known only by its address must be one of a listing's clients.
// Nothing tells which, so to show it would be to show that client twice.
func (e *entry) doubles(listing *Source) bool {
	return listing != nil && len(e.records) > 0 && !slices.ContainsFunc(e.records, func(r *record) bool {
		return !r.nameless || r.source.kind != Stream || r.source.through < listing.from
	})
}

// doublesGap is for what a capture saw on such connections, which is then put down to nobody.
func doublesGap(capture *Source, connections int) model.Gap {
	return model.Gap{
		Source: capture.name, Code: model.SourceOmits, Subject: "ports", Affects: model.Deliveries,
		Cause: "the API gives no client's port, so " + show.Plural(connections, "connection") +
			" from before the capture cannot be matched to a client. Each is named when it next connects.",
	}
}
