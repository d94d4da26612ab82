package probe

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mqttaudit/internal/topic"
	"mqttaudit/internal/wire"
)

// A QoS 0 subscription hides the publishers' QoS, and a QoS 1 one loses messages
// in a flood. So the probe counts at QoS 0, and samples at QoS 1 on another
// connection. That doubles what it costs the broker, so it rests most of the
// time, and stops early in a flood.
const (
	sampleFor  = 2 * time.Minute
	sampleRest = 8 * time.Minute
	floodRate  = 3000 // messages a second
	// A flood is sampled for this many messages, and two more for each topic.
	floodSample = 10_000
	// maxSampled is the most filters to sample one by one; past it, the branches are.
	maxSampled      = 50
	floodCheckEvery = 200 * time.Millisecond
)

type sampler struct {
	mu      sync.Mutex
	paths   []string
	changed chan struct{}
}

// Sample asks for the publishers' QoS under these paths, within the branches.
func (p *Probe) Sample(paths []string) {
	p.sampler.want(within(paths, p.Measured()))
}

// within narrows paths to the branches.
func within(paths, branches []string) []string {
	var narrowed []string
	for _, path := range paths {
		for _, branch := range branches {
			both, overlap := topic.Intersect(path, branch)
			if overlap && !topic.Covered(narrowed, both) {
				narrowed = append(narrowed, both)
			}
			if len(narrowed) > maxSampled {
				return branches
			}
		}
	}
	return narrowed
}

func (s *sampler) want(paths []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wider := slices.ContainsFunc(paths, func(path string) bool { return !topic.Covered(s.paths, path) })
	s.paths = paths
	if wider {
		nudge(s.changed)
	}
}

func (s *sampler) wanted() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return topic.WidestFirst(s.paths)
}

// sample runs rounds until the context ends.
func (p *Probe) sample(ctx context.Context) {
	id := p.Endpoint.NewID()
	rest := sampleRest
	backoff := firstBackoff
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.sampler.changed:
		case <-time.After(rest):
		}
		finished := true
		if len(p.sampler.wanted()) > 0 && !p.Store.UpgradesQoS() { // every message would look like QoS 1
			finished = (&round{probe: p}).run(ctx, id)
		}
		if finished {
			rest = sampleRest
			backoff = firstBackoff
		} else {
			backoff = min(4*backoff, sampleRest)
			rest = backoff
		}
	}
}

// round is one connection of the sampler.
type round struct {
	probe *Probe
	conn  *Conn
	asked []string
	began time.Time

	seen       atomic.Int64
	downgraded atomic.Bool // granted QoS 0, at which everything would look like QoS 0
}

// run reports whether the round ran to its end.
func (r *round) run(ctx context.Context, id string) bool {
	if !r.probe.hasSpareSlot() {
		return false
	}
	conn, err := r.probe.open(ctx, id, Receiver{Publishes: r.publishes})
	if err != nil {
		return false
	}
	defer r.probe.shut(conn)
	if conn.Capabilities != nil && conn.Capabilities.MaxQoS == 0 {
		return true
	}
	r.conn = conn
	r.began = time.Now()
	r.askWanted(ctx)
	check := time.NewTicker(floodCheckEvery)
	defer check.Stop()
	for time.Since(r.began) < sampleFor {
		select {
		case <-ctx.Done():
			return true
		case <-conn.Done():
			return false
		case <-r.probe.sampler.changed:
			r.askWanted(ctx)
		case <-check.C:
			if r.flooded() {
				return true
			}
		}
	}
	return true
}

func (r *round) publishes(batch []wire.Publish) {
	r.seen.Add(int64(len(batch)))
	if r.downgraded.Load() || r.probe.Store.UpgradesQoS() {
		return
	}
	live := slices.DeleteFunc(batch, func(m wire.Publish) bool { return m.Retain })
	r.probe.Counter.NoteQoS(live)
}

func (r *round) flooded() bool {
	seen := r.seen.Load()
	enough := floodSample + 2*int64(r.probe.Counter.Topics())
	return seen > enough && float64(seen) > floodRate*time.Since(r.began).Seconds()
}

func (r *round) askWanted(ctx context.Context) {
	for _, path := range r.probe.sampler.wanted() {
		if topic.Covered(r.asked, path) {
			continue
		}
		granted := r.ask(ctx, path)
		if granted {
			continue
		}
		// An ACL may allow the branch, but nothing narrower.
		for _, branch := range r.probe.Measured() {
			if topic.Covers(branch, path) && !slices.Contains(r.asked, branch) {
				r.ask(ctx, branch)
			}
		}
	}
}

func (r *round) ask(ctx context.Context, path string) (granted bool) {
	r.asked = append(r.asked, path)
	a := r.probe.subscribe(ctx, r.conn, Request{Path: path, QoS1: true})
	if a.granted() && a.code == 0 {
		r.downgraded.Store(true)
	}
	return a.granted()
}
