package sockets

import (
	"math"
	"net/netip"
	"time"
)

// ownSearch is for how long a new connection may turn out to be the auditor's.
const ownSearch = 30 * time.Second

// markOwn finds the auditor's connections among the new ones.
func (s *Source) markOwn(now time.Time) {
	var fresh []*tracked
	for _, t := range s.open {
		if !t.own && !t.old && now.Sub(t.first) < ownSearch {
			fresh = append(fresh, t)
		}
	}
	if fresh == nil {
		return
	}
	var translated []Listener
	for _, address := range s.evidence.Store().OwnAddresses() {
		local, err := netip.ParseAddrPort(address)
		if t := s.byPeer[local]; t != nil {
			t.own = true
		} else if err == nil {
			translated = append(translated, Listener{Port: local.Port(), Address: local.Addr()})
		}
	}
	if translated != nil {
		s.markTranslated(translated, fresh)
	}
}

// markTranslated finds the auditor's connections that reach the broker from another
// address, as through a container's published port. Both ends count the same bytes.
func (s *Source) markTranslated(ends []Listener, fresh []*tracked) {
	here, err := s.openCounter(0)
	if err != nil {
		return
	}
	defer here.Close()
	_ = here.read(ends, func(end Connection) { // without it, a log may still tell
		var matches []*tracked
		for _, t := range fresh {
			if mirrors(end, t.Connection) {
				matches = append(matches, t)
			}
		}
		if len(matches) == 1 {
			matches[0].own = true
		}
	})
}

// mirrors reports whether two sockets can be the ends of one stream. The client's count
// includes its SYN, and the broker's messages go on between the two readings.
func mirrors(client, broker Connection) bool {
	unread := math.Abs(float64(client.Received) - float64(broker.Written))
	return broker.Received > 0 && client.Written-broker.Received <= 1 && unread <= float64(broker.Written)/10
}
