// Package capture audits from the wire. It reassembles TCP, finds the MQTT in
// it, and states who subscribes, publishes and receives. It keeps no payload
// and no password.
package capture

import (
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/gopacket/gopacket/tcpassembly"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/sparkplug"
	"mqttaudit/internal/wire"
	"mqttaudit/rates"
)

const (
	maxConnections = 100_000
	// Out-of-order data waits in pages of 1,900 bytes, and for at most holeWait.
	maxPagesEach, maxPages = 1024, 32768
	holeWait               = time.Second
	// idleAfter is when a quiet connection's reassembly state is dropped, and
	// the connection too unless it is MQTT.
	idleAfter = 2 * time.Minute
	// stepEvery is how often, by the capture's clock, waiting data is looked at.
	stepEvery = 100 * time.Millisecond
	// maxFollowed limits the filters whose busiest second is followed from the start.
	maxFollowed = 10_000
)

// Options says what a Capture reports to.
type Options struct {
	Name  string
	Store *evidence.Store
	// Meter and Sparkplug get the published messages, unless Probing: then a probe counts them.
	Meter     *rates.Meter
	Sparkplug *sparkplug.Tracker
	Probing   bool
	Branches  []string
	// Ports is the broker's ports, if known. With OnlyPorts, all else is ignored.
	Ports     []uint16
	OnlyPorts bool
	// Approved, if set, lists the filters that the policy gives a client.
	Approved func(*model.Session) []string
}

// Capture is the analysis of one stream of packets. It is safe for concurrent use.
type Capture struct {
	Options
	source     *evidence.Source
	comparison comparison

	mu        sync.Mutex
	assembler *tcpassembly.Assembler
	opening   *half // what the assembler asks for next
	flushing  bool
	flushed   []flushedPiece
	conns     map[[2]netip.AddrPort]*conn
	ends      map[netip.AddrPort]int  // connections at each address and port
	brokers   map[netip.AddrPort]bool // where MQTT is served
	byID      map[string]*conn
	departed  []*conn
	holding   map[*conn]bool
	heldBytes int
	serial    uint64
	batch     wire.Batch
	topics    topicTable
	followed  map[string]bool
	siteBytes uint64 // sent by connections that have closed

	clear     clearText
	sawTLS    bool
	weighed   int  // TLS connections that have readings
	unweighed bool // there was no room for one

	start, now, stepped, ticked time.Time
	setBack                     time.Duration // how far its clock has jumped back in all
	arrived                     time.Time     // by this machine's clock
	lost, reported              losses
	live                        bool // packets come as they are sent
	done                        bool
}

// losses counts what could not be read.
type losses struct {
	holes      int64 // lost segments
	truncated  int64 // packets longer than the snap length
	unsynced   int64 // bytes passed over to find a packet boundary
	aliases    int64 // messages on an unknown topic alias
	overLimit  int64 // packets of connections beyond maxConnections
	dropped    int64 // packets that the kernel dropped
	otherLinks int64 // frames of an unknown link type
}

// events is the losses that may have hidden a connect or a subscribe.
func (l losses) events() int64 {
	return l.holes + l.truncated + l.unsynced + l.overLimit + l.dropped + l.otherLinks
}

// New returns a Capture that has seen no packet.
func New(o Options) *Capture {
	c := &Capture{
		Options:  o,
		source:   o.Store.Source(o.Name, evidence.Stream),
		conns:    map[[2]netip.AddrPort]*conn{},
		ends:     map[netip.AddrPort]int{},
		brokers:  map[netip.AddrPort]bool{},
		byID:     map[string]*conn{},
		holding:  map[*conn]bool{},
		followed: map[string]bool{},
		topics:   topicTable{ids: map[string]int32{}},
	}
	c.source.ListDeparted()
	c.assembler = tcpassembly.NewAssembler(tcpassembly.NewStreamPool(factory{c}))
	c.assembler.MaxBufferedPagesPerConnection = maxPagesEach
	c.assembler.MaxBufferedPagesTotal = maxPages
	if !o.Probing {
		if len(c.Branches) == 0 {
			c.Branches = []string{"#"}
		}
		for _, path := range c.Branches {
			c.source.Branch(model.Branch{Filter: path, Measured: true, Outcome: "read from the capture"})
		}
	}
	return c
}

// advance moves the capture's clock, which never runs backwards.
func (c *Capture) advance(to time.Time) {
	if c.start.IsZero() {
		c.start = to
		c.now = to
		c.stepped = to
		c.ticked = to
		c.source.Quiet(to)
	}
	if !to.After(c.now) {
		return
	}
	c.now = to
	if to.Sub(c.stepped) < stepEvery {
		return
	}
	c.stepped = to
	for _, cn := range oldestFirst(maps.Keys(c.holding)) {
		cn.decide(false)
	}
	if whole := to.Sub(c.ticked).Truncate(time.Second); whole > 0 {
		c.flush(func() { c.assembler.FlushWithOptions(tcpassembly.FlushOptions{T: to.Add(-holeWait)}) })
		c.tick(time.Second)
		if whole > time.Second {
			c.tick(whole - time.Second)
		}
		c.stepped = c.ticked
		if to.Unix()%16 == 0 || whole > 16*time.Second || len(c.conns) >= maxConnections {
			c.dropIdle()
		}
	}
}

func (c *Capture) tick(d time.Duration) {
	c.ticked = c.ticked.Add(d)
	if !c.Probing {
		c.Meter.Tick(c.ticked, d)
	}
}

func (c *Capture) dropIdle() {
	c.flush(func() { c.assembler.FlushOlderThan(c.now.Add(-idleAfter)) })
	var idle []*conn
	for _, cn := range c.conns {
		if c.now.Sub(cn.last) > cn.idleLimit() {
			idle = append(idle, cn)
		}
	}
	for _, cn := range oldestFirst(slices.Values(idle)) {
		cn.close()
	}
}

// follow has the meter track a filter's busiest second from now on.
func (c *Capture) follow(path string) {
	if !c.Probing && !c.followed[path] && len(c.followed) < maxFollowed {
		c.followed[path] = true
		if len(c.followed) < 100 || len(c.followed)%100 == 0 {
			c.Meter.Follow(slices.Sorted(maps.Keys(c.followed)))
		}
	}
}

// idle moves a live capture's clock on while no packet comes.
func (c *Capture) idle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.start.IsZero() && !c.done {
		now := time.Now()
		c.advance(c.now.Add(now.Sub(c.arrived)))
		c.arrived = now
	}
}

// Finish takes in what is still waiting, and returns the time of the last packet.
func (c *Capture) Finish() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.done && !c.start.IsZero() {
		c.flush(func() { c.assembler.FlushAll() })
		for _, cn := range oldestFirst(maps.Keys(c.holding)) {
			cn.decide(true)
		}
		c.tick(c.now.Sub(c.ticked))
		c.source.Quiet(c.now)
	}
	c.done = true
	return c.now
}
