package probe

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/sparkplug"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/wire"
	"mqttaudit/rates"
)

// maxLanes limits the connections that partly overlapping branches may take.
const maxLanes = 8

// lane is a connection whose filters do not overlap. Brokers send one copy of a
// message or several where filters do, and only separate connections behave
// the same everywhere.
type lane struct {
	probe    *Probe
	conn     *Conn
	paths    []string
	retained *rates.Counter
	rules    atomic.Pointer[laneRules]
}

type laneRules struct {
	skip []string // topics that another lane counts
	only []string // if set, the branches; the lane's filters are wider
	qos1 bool
}

// publishes counts the live messages that belong to this lane.
func (l *lane) publishes(batch []wire.Publish) {
	p, rules := l.probe, l.rules.Load()
	live := 0
	for i := range batch {
		m := &batch[i]
		name := m.Name()
		switch {
		case isBrokers(m.Topic):
			if p.single {
				p.Sys.Message(m)
			}
		case rules.skip != nil && topic.MatchAny(rules.skip, name), rules.only != nil && !topic.MatchAny(rules.only, name):
		case m.Retain:
			if l.retained != nil {
				l.retained.Add(batch[i:i+1], false)
			}
		default:
			if sparkplug.Is(m.Topic) {
				p.Sparkplug.Observe(m, time.Now())
			}
			if live != i {
				batch[live] = *m
			}
			live++
		}
	}
	p.Counter.Add(batch[:live], rules.qos1)
	p.counted.Add(uint64(live))
	p.offer(batch[:live])
}

func (p *Probe) openLane(ctx context.Context, link *link) (*lane, error) {
	l := &lane{probe: p}
	if link.first() {
		l.retained = p.Retained
	}
	l.rules.Store(&laneRules{})
	var err error
	l.conn, err = link.open(ctx, Receiver{l.publishes, p.wantPayload})
	return l, err
}

// subscribeBranches asks for the widest branches first, so that a narrower one
// is needed only where a wider one is refused.
func (p *Probe) subscribeBranches(ctx context.Context, link *link) error {
	p.Sparkplug.Interrupted()
	first, err := p.openLane(ctx, link)
	if err != nil {
		return err
	}
	lanes, paths := []*lane{first}, topic.WidestFirst(p.Branches)
	if p.single {
		if err := p.askSys(ctx, link, first.conn); err != nil {
			return err
		}
		// With no second connection to sample QoS on, count at QoS 1 where that loses nothing:
		// Mosquitto cuts a retained snapshot short at QoS 1.
		caps := first.conn.Capabilities
		p.qos1.Store(caps != nil && caps.MaxQoS > 0 && p.Retained == nil)
		first.rules.Store(&laneRules{qos1: p.qos1.Load()})
	}

	var granted []string
	outcomes := map[string]model.Branch{}
	for _, path := range paths {
		if i := slices.IndexFunc(granted, func(wide string) bool { return topic.Covers(wide, path) }); i >= 0 {
			outcomes[path] = model.Branch{Measured: true, Outcome: "covered by " + granted[i]}
			continue
		}
		if !topic.Harmless(path) {
			outcomes[path] = model.Branch{Outcome: "not asked for: " + ErrNotHarmless.Error()}
			continue
		}
		ask := path
		if p.single {
			ask = first.widen(path, paths)
		}
		at := slices.IndexFunc(lanes, func(l *lane) bool { return !overlapsAny(l.paths, ask) })
		if at < 0 && (p.single || len(lanes) == maxLanes) {
			outcomes[path] = model.Branch{Outcome: fmt.Sprintf("not asked for: it overlaps other branches on all %d connections", len(lanes))}
			continue
		}
		if at < 0 {
			l, err := p.openLane(ctx, link)
			if err != nil {
				return err
			}
			at, lanes = len(lanes), append(lanes, l)
		}
		if outcomes[path], err = lanes[at].add(ctx, ask, granted); err != nil {
			return err
		}
		if outcomes[path].Measured {
			granted = append(granted, ask)
		}
	}
	p.record(outcomes)
	return nil
}

func (p *Probe) record(outcomes map[string]model.Branch) {
	var measured []string
	for _, path := range p.Branches {
		b := outcomes[path]
		if b.Filter = path; b.Measured {
			measured = append(measured, path)
		}
		p.noteGap(b)
		p.State.Branch(b)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.measured = measured
}

// add subscribes to a path, leaving to other lanes what they were granted before.
func (l *lane) add(ctx context.Context, path string, granted []string) (model.Branch, error) {
	rules := *l.rules.Load()
	for _, other := range granted {
		if both, ok := topic.Intersect(path, other); ok {
			rules.skip = append(slices.Clip(rules.skip), both)
		}
	}
	before := l.rules.Swap(&rules)
	b, err := l.probe.ask(ctx, l.conn, Request{Path: path, QoS1: rules.qos1, Retained: l.retained != nil})
	if b.Measured {
		l.paths = append(l.paths, path)
	} else {
		l.rules.Store(before)
	}
	return b, err
}

// widen joins a path with the branches that partly overlap it, for when they
// must share a connection. The lane then picks their messages out.
func (l *lane) widen(path string, branches []string) string {
	for again := true; again; {
		again = false
		for _, other := range branches {
			if topic.Overlap(path, other) && !topic.Covers(path, other) && !topic.Covers(other, path) {
				path, again = topic.Join(path, other), true
				l.rules.Store(&laneRules{only: branches, qos1: l.rules.Load().qos1})
			}
		}
	}
	return path
}

func overlapsAny(paths []string, path string) bool {
	return slices.ContainsFunc(paths, func(other string) bool { return topic.Overlap(other, path) })
}
