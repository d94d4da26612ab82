// Package probe is the auditor's own MQTT connections. It only ever subscribes:
// nothing here can publish, join a group or queue, or leave a session behind.
package probe

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/sparkplug"
	"mqttaudit/internal/wire"
	"mqttaudit/rates"
)

// Options says what a Probe measures, and where it reports.
type Options struct {
	Endpoint Endpoint
	Branches []string // valid paths
	Store    *evidence.Store
	Counter  *rates.Counter
	// Retained, if set, counts the retained snapshot of the first connection.
	Retained  *rates.Counter
	Sparkplug *sparkplug.Tracker // optional

	Sys        SysReader
	SysFilters []string
}

// Probe keeps the auditor subscribed until it is closed.
type Probe struct {
	Options
	record recorder
	cancel context.CancelFunc
	wg     sync.WaitGroup

	// single is set when there can be only one connection.
	single    bool
	data, sys *link
	answers   answers
	sampler   sampler
	marker    marker
	tracer    tracer

	connects pacer

	received, counted, billed atomic.Uint64
	// renamed is set once the broker has assigned a client ID in place of the one asked for.
	renamed atomic.Bool
	qos1    atomic.Bool
	peek    atomic.Pointer[peek]

	mu       sync.Mutex // also for Endpoint.Protocol
	measured []string
}

// New returns a Probe that is not yet connected.
func New(o Options) *Probe {
	saysNothing := o.Endpoint.Cloud != nil && len(o.SysFilters) == 0
	p := &Probe{Options: o, record: newRecorder(o.Store), single: o.Endpoint.ClientID != "" || saysNothing}
	p.sampler.changed = make(chan struct{}, 1)
	p.data = p.newDataLink()
	p.sys = &link{probe: p, name: "$SYS", facts: model.AllFacts &^ model.Traffic, setUp: p.subscribeSys}
	return p
}

func (p *Probe) newDataLink() *link {
	return &link{probe: p, name: "probe", facts: model.Traffic, setUp: p.subscribeBranches}
}

// Start connects and subscribes. It fails only if the broker cannot be reached
// or refuses the login; a refused filter is evidence, not an error, and so is a full listener.
func (p *Probe) Start(ctx context.Context) error {
	err := p.connect(ctx)
	staysOut := errors.Is(err, ErrNoSlot)
	if err != nil && !staysOut {
		p.sys.close()
		p.data.close()
		return err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	p.cancel = cancel
	if staysOut {
		p.stayOut()
	}
	p.wg.Go(func() {
		if staysOut {
			p.awaitSlot(ctx)
		}
		p.data.keep(ctx)
	})
	p.wg.Go(func() { p.keepMarking(ctx) })
	if !p.single {
		p.wg.Go(func() { p.sys.keep(ctx) })
	}
	if !p.single && p.Endpoint.Cloud == nil { // a sample is billed, and so is each PUBACK
		p.wg.Go(func() { p.sample(ctx) })
	}
	return nil
}

// connect falls back on one connection, as some brokers allow a login no more,
// or replace its ID with its name.
func (p *Probe) connect(ctx context.Context) error {
	if !p.Endpoint.leavesFree(usualConnections, spareSlots) {
		p.useOneConnection()
	}
	if p.single {
		return p.data.connect(ctx)
	}
	if err := p.sys.connect(ctx); err != nil {
		return err
	}
	err := p.data.connect(ctx)
	bothUp := err == nil && (p.sys.alive(ctx) || p.sys.paused())
	if bothUp || ctx.Err() != nil {
		return nil //nolint:nilerr // an audit that is cut short still has a result
	}
	p.sys.close()
	p.data.close()
	p.single = true
	p.data = p.newDataLink()
	return p.data.connect(ctx)
}

// Settle waits for the messages that are on their way, and finds out whether a
// quiet connection has in fact died. Call it before the last Observed.
func (p *Probe) Settle(ctx context.Context) {
	var wg sync.WaitGroup
	wg.Go(func() { p.data.settle(ctx) })
	wg.Go(func() { p.sys.settle(ctx) })
	wg.Wait()
}

// Close disconnects.
func (p *Probe) Close() {
	p.cancel()
	p.wg.Wait()
}

// Observed returns how long the branches were listened to since the last call.
// It is negative if some time counted before has turned out to be lost.
func (p *Probe) Observed(now time.Time) time.Duration {
	p.sys.takeObserved(now) // for its gaps
	observed := p.data.takeObserved(now)
	if len(p.Measured()) == 0 {
		return 0
	}
	return observed
}

// Received is how many messages the broker has sent the auditor, and how many
// of those were counted as traffic.
func (p *Probe) Received() (all, counted uint64) { return p.received.Load(), p.counted.Load() }

// Listening reports whether the branches are being counted just now.
func (p *Probe) Listening() bool {
	p.data.mu.Lock()
	defer p.data.mu.Unlock()
	return p.data.uptime.up
}

// Measured lists the branches that the broker has granted.
func (p *Probe) Measured() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.measured
}

// Own marks a client ID as this process's, before any log names it.
func (p *Probe) Own(id string) { p.record.own(id) }

// CountsAtQoS1 reports whether messages are counted as a QoS 1 subscriber gets them.
func (p *Probe) CountsAtQoS1() bool { return p.qos1.Load() }

// Single reports whether the broker or the settings allow only one connection.
func (p *Probe) Single() bool { return p.single }

// open connects, and records the connection as the auditor's own.
func (p *Probe) open(ctx context.Context, id string, r Receiver) (*Conn, error) {
	p.Own(id)
	p.mu.Lock()
	endpoint := p.Endpoint
	p.mu.Unlock()
	endpoint.opened, endpoint.connects = p.Store.Attempting, &p.connects
	publishes, metered := r.Publishes, &gauge{probe: p, cloud: endpoint.Cloud, link: r.link}
	r.Publishes = func(batch []wire.Publish) {
		p.received.Add(uint64(len(batch)))
		if metered.cloud != nil {
			metered.add(batch, time.Now())
		}
		publishes(batch)
	}
	c, err := endpoint.Connect(ctx, id, r)
	if err != nil {
		return nil, err
	}
	if c.ID != id {
		p.Own(c.ID)
		p.renamed.Store(true)
	}
	p.mu.Lock()
	p.Endpoint.Protocol = c.Protocol // so that a broker sees one failed attempt at most
	p.mu.Unlock()
	p.record.connected(&endpoint, c)
	return c, nil
}

func (p *Probe) shut(c *Conn) {
	p.record.disconnected(c)
	c.Close()
}
