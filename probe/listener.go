package probe

import (
	"context"
	"errors"
	"slices"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/wire"
	"mqttaudit/rates"
)

// ListenOptions says where a Listener connects, and who gets its messages.
type ListenOptions struct {
	Endpoint Endpoint
	Store    *evidence.Store
	// Live and Retained count every message, the broker's own too.
	Live, Retained *rates.Counter
	// Watch sees each batch before it is counted, and must not change it.
	Watch func([]wire.Publish)

	Sys        SysReader
	SysFilters []string
	// SysTimeout leaves time for other filters on a broker that never answers for these.
	SysTimeout time.Duration
}

// Listener is a probe whose filters are chosen as it goes. It holds them and
// $SYS on one connection, as some logins may have no more. It reconnects only
// when the broker hangs up over a filter. One goroutine at a time may use it.
type Listener struct {
	options ListenOptions
	probe   *Probe
	link    *link
	lane    *lane
}

// Listen connects, and returns once the broker has described itself.
func Listen(ctx context.Context, o ListenOptions) (*Listener, error) {
	p := New(Options{Endpoint: o.Endpoint, Store: o.Store, Sys: o.Sys, SysFilters: o.SysFilters})
	p.single = true
	l := &Listener{options: o, probe: p, link: p.data, lane: &lane{probe: p}}
	l.lane.rules.Store(&laneRules{live: o.Live, retained: o.Retained, countsBrokers: true})
	l.link.setUp = l.setUp
	if err := l.link.connect(ctx); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *Listener) setUp(ctx context.Context, link *link) error {
	conn, err := link.open(ctx, Receiver{Publishes: l.publishes, WantPayload: isBrokers})
	if err != nil {
		return err
	}
	l.lane.conn = conn
	brief, cancel := context.WithTimeout(ctx, l.options.SysTimeout)
	defer cancel()
	err = l.probe.askSys(brief, link, conn)
	if err != nil && brief.Err() == nil {
		return err
	}
	conn.Ping(brief) // some brokers send retained values after the SUBACK
	for _, path := range l.lane.paths {
		if _, err := l.probe.ask(ctx, conn, Request{Path: path}); err != nil {
			return err
		}
	}
	return nil
}

func (l *Listener) publishes(batch []wire.Publish) {
	l.options.Watch(batch)
	l.lane.publishes(batch)
}

// Subscribe asks for a path with its retained messages, and returns the SUBACK code.
func (l *Listener) Subscribe(ctx context.Context, path string) (wire.Code, error) {
	for {
		a, err := l.lane.add(ctx, path, nil)
		if !errors.Is(err, errStartOver) {
			return a.code, a.err
		}
		l.link.close()
		if l.link.connect(ctx) != nil { // Lost tells of that
			return a.code, a.err
		}
	}
}

// Unsubscribe gives a path up, and waits until the broker has.
func (l *Listener) Unsubscribe(ctx context.Context, path string) {
	l.lane.conn.Unsubscribe(ctx, path)
	l.probe.record.unsubscribed(l.lane.conn, path)
	l.lane.paths = slices.DeleteFunc(l.lane.paths, func(held string) bool { return held == path })
}

// CountInto sends later messages to other counters.
func (l *Listener) CountInto(live, retained *rates.Counter) {
	l.lane.change(func(rules *laneRules) {
		rules.live = live
		rules.retained = retained
	})
}

// Lost reports whether the connection has ended.
func (l *Listener) Lost() bool {
	select {
	case <-l.lane.conn.Done():
		return true
	default:
		return false
	}
}

// Close disconnects.
func (l *Listener) Close() { l.link.close() }
