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
	maxSampled = 50
)

type sampler struct {
	mu      sync.Mutex
	paths   []string
	changed chan struct{}
}

// Sample asks for the publishers' QoS under these paths, within the branches.
func (p *Probe) Sample(paths []string) {
	measured := p.measuredPaths()
	var within []string
	for _, path := range paths {
		for _, branch := range measured {
			if both, ok := topic.Intersect(path, branch); ok && len(within) <= maxSampled && !topic.Covered(within, both) {
				within = append(within, both)
			}
		}
	}
	if len(within) > maxSampled {
		within = measured
	}
	s := &p.sampler
	s.mu.Lock()
	defer s.mu.Unlock()
	fresh := slices.ContainsFunc(within, func(path string) bool { return !topic.Covered(s.paths, path) })
	if s.paths = within; fresh {
		select {
		case s.changed <- struct{}{}:
		default:
		}
	}
}

func (s *sampler) wanted() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return topic.WidestFirst(s.paths)
}

func (p *Probe) sample(ctx context.Context) {
	id, retry := p.Endpoint.NewID(), firstBackoff
	for rest := sampleRest; ; {
		select {
		case <-ctx.Done():
			return
		case <-p.sampler.changed:
		case <-time.After(rest):
		}
		if len(p.sampler.wanted()) == 0 || p.sampleOnce(ctx, id) {
			rest, retry = sampleRest, firstBackoff
		} else {
			retry = min(4*retry, sampleRest)
			rest = retry
		}
	}
}

// sampleOnce reports whether the round ran to its end.
func (p *Probe) sampleOnce(ctx context.Context, id string) bool {
	var seen atomic.Int64
	var downgraded atomic.Bool
	c, err := p.open(ctx, id, Receiver{Publishes: func(batch []wire.Publish) {
		seen.Add(int64(len(batch)))
		if !downgraded.Load() {
			p.Counter.NoteQoS(slices.DeleteFunc(batch, func(m wire.Publish) bool { return m.Retain }))
		}
	}})
	if err != nil {
		return false
	}
	defer p.shut(c)
	if c.Capabilities != nil && c.Capabilities.MaxQoS == 0 {
		return true
	}

	var asked []string
	ask := func(path string) bool {
		a := p.subscribe(ctx, c, Request{Path: path, QoS1: true})
		if a.granted() && a.code == 0 { // everything would look like QoS 0
			downgraded.Store(true)
		}
		asked = append(asked, path)
		return a.granted()
	}
	check := time.NewTicker(200 * time.Millisecond)
	defer check.Stop()
	for began, fresh := time.Now(), true; time.Since(began) < sampleFor; {
		for _, path := range p.sampler.wanted() {
			if !fresh || topic.Covered(asked, path) || ask(path) {
				continue
			}
			for _, branch := range p.measuredPaths() { // an ACL may allow the branch, but nothing narrower
				if topic.Covers(branch, path) && !slices.Contains(asked, branch) {
					ask(branch)
				}
			}
		}
		select {
		case <-ctx.Done():
			return true
		case <-c.Done():
			return false
		case <-p.sampler.changed:
			fresh = true
		case <-check.C:
			fresh = false
		}
		if n := seen.Load(); !fresh && n > floodSample+2*int64(p.Counter.Topics()) && float64(n) > floodRate*time.Since(began).Seconds() {
			break
		}
	}
	return true
}
