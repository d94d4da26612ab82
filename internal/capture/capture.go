// Package capture audits from the wire. It reassembles TCP, finds the MQTT in
// it, and states who subscribes, publishes and receives. It keeps no payload
// and no password.
package capture

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gopacket/gopacket/tcpassembly"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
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
	State *model.State
	// Meter and Sparkplug get the published messages, unless Probing: then a probe counts them.
	Meter     *rates.Meter
	Sparkplug *sparkplug.Tracker
	Probing   bool
	Branches  []string
	// Ports is the broker's ports, if known. With OnlyPorts, all else is ignored.
	Ports     []uint16
	OnlyPorts bool
}

// Capture is the analysis of one stream of packets. It is safe for concurrent use.
type Capture struct {
	Options
	source *model.Source

	mu        sync.Mutex
	assembler *tcpassembly.Assembler
	opening   *half // what the assembler asks for next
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

	start, now, stepped, ticked time.Time
	setBack                     time.Duration // how far its clock has jumped back in all
	arrived                     time.Time     // by this machine's clock
	lost                        losses
	done                        bool
}

// losses counts what could not be read.
type losses struct {
	holes, cut, unsynced, aliases, refusedConns, dropped, otherLinks int
}

// New returns a Capture that has seen no packet.
func New(o Options) *Capture {
	c := &Capture{
		Options: o, source: o.State.Source(o.Name, model.Stream),
		conns: map[[2]netip.AddrPort]*conn{}, ends: map[netip.AddrPort]int{}, brokers: map[netip.AddrPort]bool{},
		byID: map[string]*conn{}, holding: map[*conn]bool{}, followed: map[string]bool{},
		topics: topicTable{ids: map[string]int32{}},
	}
	c.source.Sees(model.SeesConnects | model.SeesSubscribes | model.SeesRefusals | model.ListsDeparted)
	c.assembler = tcpassembly.NewAssembler(tcpassembly.NewStreamPool(factory{c}))
	c.assembler.MaxBufferedPagesPerConnection, c.assembler.MaxBufferedPagesTotal = maxPagesEach, maxPages
	if !o.Probing {
		if len(c.Branches) == 0 {
			c.Branches = []string{"#"}
		}
		for _, path := range c.Branches {
			o.State.Branch(model.Branch{Filter: path, Measured: true, Outcome: "read from the capture"})
		}
	}
	return c
}

// advance moves the capture's clock, which never runs backwards.
func (c *Capture) advance(to time.Time) {
	if c.start.IsZero() {
		c.start, c.now, c.stepped, c.ticked = to, to, to, to
		c.source.Quiet(to)
	}
	if !to.After(c.now) {
		return
	}
	if c.now = to; to.Sub(c.stepped) < stepEvery {
		return
	}
	c.stepped = to
	for cn := range c.holding {
		cn.decide(false)
	}
	if whole := to.Sub(c.ticked).Truncate(time.Second); whole > 0 {
		c.assembler.FlushWithOptions(tcpassembly.FlushOptions{T: to.Add(-holeWait)})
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
	if c.ticked = c.ticked.Add(d); !c.Probing {
		c.Meter.Tick(c.ticked, d)
	}
}

func (c *Capture) dropIdle() {
	c.assembler.FlushOlderThan(c.now.Add(-idleAfter))
	for _, cn := range c.conns {
		if c.now.Sub(cn.last) > cn.patience() {
			cn.close()
		}
	}
}

// follow has the meter track a filter's busiest second from now on.
func (c *Capture) follow(path string) {
	if !c.Probing && !c.followed[path] && len(c.followed) < maxFollowed {
		if c.followed[path] = true; len(c.followed) < 100 || len(c.followed)%100 == 0 {
			c.Meter.Follow(slices.Collect(maps.Keys(c.followed)))
		}
	}
}

// Idle moves a live capture's clock on while no packet comes.
func (c *Capture) Idle() {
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
		c.assembler.FlushAll()
		for cn := range c.holding {
			cn.decide(true)
		}
		c.tick(c.now.Sub(c.ticked))
		c.source.Quiet(c.now)
	}
	c.done = true
	return c.now
}

// Report states the counts so far, and infers the filters that no evidence
// names. It takes the Snapshot to know which those are.
func (c *Capture) Report(known *model.Snapshot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	named, paths := map[string]string{}, map[string][]string{}
	for _, client := range known.Clients {
		if client.ID != "" {
			named[model.CanonicalAddress(client.Address)] = client.ID
		}
	}
	for i, path := range known.Paths() {
		if sub := &known.Subscriptions[i]; !sub.Inferred {
			paths[sub.Client] = append(paths[sub.Client], path)
		}
	}

	var open, encrypted []*conn
	site := c.siteBytes
	for _, cn := range c.conns {
		if cn.tls && cn.orient(true) && (named[cn.address()] != "" || c.isBrokerPort(cn.server().Port(), known)) {
			encrypted = append(encrypted, cn)
		} else if cn.name == "" {
			continue
		}
		site += cn.up().bytes
		if cn.delivered != nil && !cn.left {
			open = append(open, cn)
		}
	}
	var readers []*reader
	for _, cn := range append(open, c.departed...) {
		readers = append(readers, &reader{conn: cn, end: cmp.Or(cn.until, c.now), known: slices.Concat(paths[cn.name], paths[named[cn.address()]])})
	}
	for _, cn := range encrypted {
		cn.establish(cn.first)
		if site > 0 && cn.down().segments >= minOpaqueSegments {
			cn.wire.ShareOfSite = new(float64(cn.down().bytes) / float64(site))
		}
	}
	c.infer(readers)
	for _, cn := range c.conns {
		cn.report()
	}
	c.reportGaps(len(encrypted))
}

// minOpaqueSegments is too little traffic to compare with the site's.
const minOpaqueSegments = 20

func (c *Capture) isBrokerPort(port uint16, known *model.Snapshot) bool {
	return port == 8883 || slices.Contains(c.Ports, port) || slices.Contains(known.Broker.Ports, port)
}

func (c *Capture) reportGaps(encrypted int) {
	var unread []string
	for _, loss := range []struct {
		n          int
		noun, what string
	}{
		{c.lost.dropped, "packet", "dropped by the kernel"},
		{c.lost.holes, "lost segment", ""},
		{c.lost.cut, "packet", "cut by a short snap length (capture with -s 0)"},
		{c.lost.unsynced, "byte", "passed over to find a packet boundary"},
		{c.lost.aliases, "message", "on a topic alias that was set before the capture"},
		{c.lost.otherLinks, "frame", "of an unknown link type"},
	} {
		if loss.n > 0 {
			unread = append(unread, strings.TrimSpace(show.Plural(loss.n, loss.noun)+" "+loss.what))
		}
	}
	c.source.Gap(model.GapUnreadable, strings.Join(unread, "; "))

	var withheld, limit string
	switch {
	case encrypted > 0:
		withheld = show.Plural(encrypted, "TLS connection") + " could only be weighed, not read"
	case len(c.brokers) == 0:
		withheld = "it holds no MQTT; check the interface and the port"
	}
	switch {
	case c.lost.refusedConns > 0:
		limit = fmt.Sprintf("more than %s connections at once; the rest are left out", show.Count(maxConnections))
	case c.topics.full:
		limit = "too many topics to infer every filter from"
	}
	c.source.Gap(model.GapWithheld, withheld)
	c.source.Gap(model.GapLimit, limit)
}
