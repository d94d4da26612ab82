package probe

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/sparkplug"
	"mqttaudit/internal/wire"
	"mqttaudit/rates"
)

// SysReader takes what the broker publishes about itself.
type SysReader interface {
	// Message gets slices that are valid only during the call.
	Message(*wire.Publish)
	// Listening says that messages flow from now on, or no longer do.
	Listening(on bool)
}

// Options says what a Probe measures, and where it reports.
type Options struct {
	Endpoint Endpoint
	Branches []string // valid paths
	State    *model.State
	Counter  *rates.Counter
	// Retained, if set, counts the retained snapshot of the first connection.
	Retained  *rates.Counter
	Sparkplug *sparkplug.Tracker

	Sys        SysReader
	SysFilters []string
}

// Probe keeps the auditor subscribed until it is closed.
type Probe struct {
	Options
	self   *model.Source
	cancel context.CancelFunc
	wg     sync.WaitGroup

	// single is set when there can be only one connection.
	single    bool
	data, sys *link
	sampler   sampler

	received, counted atomic.Uint64
	qos1              atomic.Bool
	peek              atomic.Pointer[peek]

	mu       sync.Mutex
	given    map[string]model.Branch // filters not to ask for again
	granted  map[string]bool         // at any time
	closes   map[string]int          // connections that ended at each filter
	measured []string
}

// New returns a Probe that is not yet connected.
func New(o Options) *Probe {
	p := &Probe{Options: o, self: o.State.Source("probe", model.Probe), single: o.Endpoint.ClientID != "", given: map[string]model.Branch{}, granted: map[string]bool{}, closes: map[string]int{}}
	p.sampler.changed = make(chan struct{}, 1)
	p.data = &link{probe: p, name: "probe", setUp: p.subscribeBranches}
	p.sys = &link{probe: p, name: "$SYS", setUp: p.subscribeSys}
	return p
}

// Start connects and subscribes. It fails only if the broker cannot be reached
// or refuses the login; a refused filter is evidence, not an error.
func (p *Probe) Start(ctx context.Context) error {
	if !p.single {
		if err := p.sys.connect(ctx); err != nil {
			return err
		}
		// Some brokers allow a login one connection, or replace its ID with its name.
		err := p.data.connect(ctx)
		if ctx.Err() == nil && (err != nil || !p.sys.alive(ctx) && !p.sys.paused()) {
			p.sys.close()
			p.data.close()
			p.single = true
			p.data = &link{probe: p, name: "probe", setUp: p.subscribeBranches}
		}
	}
	if p.single {
		if err := p.data.connect(ctx); err != nil {
			return err
		}
	}
	ctx, p.cancel = context.WithCancel(context.WithoutCancel(ctx))
	p.wg.Go(func() { p.data.keep(ctx) })
	if !p.single {
		p.wg.Go(func() { p.sys.keep(ctx) })
		p.wg.Go(func() { p.sample(ctx) })
	}
	return nil
}

// Settle waits for the messages that are on their way, and finds out whether a
// quiet connection has in fact died. Call it before the last Observed.
func (p *Probe) Settle(ctx context.Context) {
	var wg sync.WaitGroup
	for _, l := range []*link{p.data, p.sys} {
		wg.Go(func() { l.settle(ctx) })
	}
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
	p.sys.takeObserved(now)
	observed := p.data.takeObserved(now)
	if len(p.measuredPaths()) == 0 {
		return 0
	}
	return observed
}

// Received is how many messages the broker has sent the auditor, and how many
// of those were counted as traffic.
func (p *Probe) Received() (all, counted uint64) { return p.received.Load(), p.counted.Load() }

func (p *Probe) measuredPaths() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.measured
}

// Own marks a client ID as this process's, before any log names it.
func (p *Probe) Own(id string) { p.self.Expired(time.Now(), id) }

// CountsAtQoS1 reports whether messages are counted as a QoS 1 subscriber gets them.
func (p *Probe) CountsAtQoS1() bool { return p.qos1.Load() }

// Single reports whether the broker or the settings allow only one connection.
func (p *Probe) Single() bool { return p.single }

// open connects, and records the connection as the auditor's own.
func (p *Probe) open(ctx context.Context, id string, r Receiver) (*Conn, error) {
	p.Own(id)
	publishes := r.Publishes
	r.Publishes = func(batch []wire.Publish) {
		p.received.Add(uint64(len(batch)))
		publishes(batch)
	}
	p.mu.Lock()
	endpoint := p.Endpoint
	p.mu.Unlock()
	c, err := endpoint.Connect(ctx, id, r)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	p.Endpoint.Protocol = c.Protocol // so that a broker sees one failed attempt at most
	p.mu.Unlock()
	p.self.Connected(time.Now(), model.Client{ID: id, Address: c.Address(), User: endpoint.Username, Protocol: string(c.Protocol), Persistent: new(false)}, true)
	p.State.Broker(func(b *model.Broker) {
		b.URL, b.Login, b.Protocol, b.Capabilities = endpoint.String(), endpoint.Username, string(c.Protocol), c.Capabilities
	})
	return c, nil
}

func (p *Probe) shut(c *Conn) {
	p.self.Disconnected(time.Now(), c.ID)
	c.Close()
}

// subscribe records a granted filter as the auditor's own.
func (p *Probe) subscribe(ctx context.Context, c *Conn, r Request) (wire.Code, error) {
	code, err := c.Subscribe(ctx, r)
	if err == nil && code.Granted() {
		p.self.Subscribed(time.Now(), model.Subscription{Client: c.ID, Filter: r.Path, QoS: new(int(code))})
	}
	return code, err
}

// errStartOver means that a filter ended its connection, and is now left out.
var errStartOver = errors.New("start over")

// ask subscribes to a filter unless the broker has already turned it down.
func (p *Probe) ask(ctx context.Context, c *Conn, r Request) (model.Branch, error) {
	p.mu.Lock()
	b, known := p.given[r.Path]
	granted := p.granted[r.Path]
	p.mu.Unlock()
	if known {
		return b, nil
	}
	code, err := p.subscribe(ctx, c, r)
	b = model.Branch{Filter: r.Path, Measured: code.Granted(), Code: &code, Outcome: code.String()}
	if err != nil {
		b = model.Branch{Filter: r.Path, Outcome: err.Error()}
	}
	switch {
	case b.Measured:
		p.mu.Lock()
		defer p.mu.Unlock()
		p.granted[r.Path] = true
		return b, nil
	case ctx.Err() != nil:
		return b, ctx.Err()
	case errors.Is(err, ErrNoAnswer), errors.Is(err, ErrNotHarmless):
		return b, nil
	case errors.Is(err, errPaused):
		return b, err
	case err != nil && granted: // it is the broker that fails, not the filter
		return b, err
	case err != nil && !p.closesTwice(r.Path):
		return b, errStartOver
	}
	p.mu.Lock()
	p.given[r.Path] = b
	p.mu.Unlock()
	p.self.Refused(time.Now(), c.ID, r.Path, b.Code)
	if !c.Ping(ctx) { // RabbitMQ hangs up after a refusal
		return b, errStartOver
	}
	return b, nil
}

// closesTwice tells a broker that refuses a filter by hanging up from a chance loss.
func (p *Probe) closesTwice(path string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closes[path]++
	return p.closes[path] > 1
}

// subscribeSys has a connection of its own, so that data cannot crowd it out.
func (p *Probe) subscribeSys(ctx context.Context, l *link) error {
	c, err := l.open(ctx, Receiver{WantPayload: isBrokers, Publishes: func(batch []wire.Publish) {
		for i := range batch {
			p.Sys.Message(&batch[i])
		}
	}})
	if err != nil {
		return err
	}
	return p.askSys(ctx, l, c)
}

func (p *Probe) askSys(ctx context.Context, l *link, c *Conn) error {
	l.onLoss = func() { p.Sys.Listening(false) }
	p.Sys.Listening(true)
	for _, path := range p.SysFilters {
		b, err := p.ask(ctx, c, Request{Path: path, Retained: true})
		if err != nil {
			return err
		}
		p.noteGap(b)
	}
	return nil
}

// noteGap records a filter that was not granted, or withdraws the gap now that it is.
func (p *Probe) noteGap(b model.Branch) {
	gap := model.Gap{Kind: model.GapWithheld, Source: b.Filter}
	if !b.Measured {
		gap.Detail = "not seen: " + b.Outcome
	}
	p.State.Gap(gap)
}

// askAgain has the next connection try the filters that were turned down, as access rules change.
func (p *Probe) askAgain() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.given)
	clear(p.closes)
}

// isBrokers reports whether a topic is the broker's own, and so is no traffic.
func isBrokers(name []byte) bool {
	return len(name) > 0 && name[0] == '$' && (bytes.HasPrefix(name, []byte("$SYS/")) || bytes.HasPrefix(name, []byte("$aws/events/")))
}
