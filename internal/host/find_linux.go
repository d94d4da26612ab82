package host

import (
	"context"
	"fmt"
	"net/netip"
	"sync"
)

// maxListed is how many of several brokers are named.
const maxListed = 20

// Find returns the broker behind the query's URL, or without one this machine's only broker.
func Find(ctx context.Context, q Query) (*Broker, error) {
	ownSockets := sync.OnceValue(func() []socket { return listening("/proc/self") })
	all, err := brokers()
	for _, p := range all {
		p.ownSockets = ownSockets
	}
	switch {
	case err != nil:
		return nil, err
	case q.URL != nil:
		return search{q, all, ownSockets}.behindURL(ctx)
	case len(all) == 0:
		return nil, ErrNotFound
	case len(all) > 1:
		return nil, several(all, q)
	}
	m := inspect(all[0], q)
	m.Chosen = best(m.Listeners, q)
	m.reach()
	return m.findFiles(), nil
}

func several(all []*process, q Query) (list SeveralError) {
	q.Config = nil // it is only one broker's
	for _, p := range all[:min(len(all), maxListed)] {
		name := "no port that is known"
		if l := best(inspect(p, q).Listeners, q); l != nil {
			name = p.urlFromOutside(*l)
		}
		list = append(list, fmt.Sprintf("%s (process %d)", name, p.PID))
	}
	if len(all) > maxListed {
		list = append(list, fmt.Sprintf("and %d more", len(all)-maxListed))
	}
	return list
}

// urlFromOutside is how this process would name a listener.
func (p *process) urlFromOutside(l Listener) string {
	if p.sharesNetwork() {
		return l.URL()
	}
	if addresses := p.addresses(); len(addresses) > 0 {
		l.At = netip.AddrPortFrom(addresses[0], l.Port)
		return l.URL()
	}
	return fmt.Sprintf("%s after `nsenter --net --target %d`", l.URL(), p.PID)
}
