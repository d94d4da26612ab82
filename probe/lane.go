package probe

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"mqttaudit/internal/sparkplug"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/wire"
	"mqttaudit/rates"
)

// lane is a connection that counts messages. An audit's lane has filters that
// do not overlap: brokers send one copy of a message or several where filters
// do, and only separate connections behave the same everywhere.
type lane struct {
	probe *Probe
	conn  *Conn
	paths []string
	rules atomic.Pointer[laneRules]
}

// laneRules says what a lane counts, and where. They are replaced, never changed.
type laneRules struct {
	live     *rates.Counter
	retained *rates.Counter // nil if they are not wanted
	skip     []string       // topics that another lane counts
	only     []string       // if set, the branches; the lane's filters are wider
	qos1     bool
	// countsBrokers has the broker's own topics counted too.
	countsBrokers bool
}

func (r *laneRules) excludes(name string) bool {
	return topic.MatchAny(r.skip, name) || r.only != nil && !topic.MatchAny(r.only, name)
}

// publishes counts the messages that belong to this lane.
func (l *lane) publishes(batch []wire.Publish) {
	p := l.probe
	rules := l.rules.Load()
	selective := rules.skip != nil || rules.only != nil
	live := 0
	for i := range batch {
		m := &batch[i]
		if isBrokers(m.Topic) {
			if p.single {
				p.Sys.Message(m)
			}
			if !rules.countsBrokers {
				continue
			}
		}
		if selective && rules.excludes(m.Name()) {
			continue
		}
		if m.Retain {
			if rules.retained != nil {
				rules.retained.Add(batch[i:i+1], false)
			}
			continue
		}
		if sparkplug.Is(m.Topic) && p.Sparkplug != nil {
			p.Sparkplug.Observe(m, time.Now())
		}
		if live != i {
			batch[live] = *m
		}
		live++
	}
	rules.live.Add(batch[:live], rules.qos1)
	p.counted.Add(uint64(live))
	p.tracer.add(batch[:live])
	p.offer(batch[:live])
}

// change replaces the rules with an edited copy. Only one goroutine may call it.
func (l *lane) change(edit func(*laneRules)) {
	rules := *l.rules.Load()
	edit(&rules)
	l.rules.Store(&rules)
}

// add subscribes to a path, leaving to other lanes what they were granted before.
func (l *lane) add(ctx context.Context, path string, granted []string) (answer, error) {
	before := l.rules.Load()
	l.change(func(rules *laneRules) {
		for _, other := range granted {
			if both, ok := topic.Intersect(path, other); ok && l.probe.Endpoint.Cloud.Overlap(path, other) {
				rules.skip = append(slices.Clip(rules.skip), both)
			}
		}
	})
	a, err := l.probe.ask(ctx, l.conn, Request{Path: path, QoS1: before.qos1, Retained: before.retained != nil})
	if a.granted() {
		l.paths = append(l.paths, path)
	} else {
		l.rules.Store(before)
	}
	return a, err
}

// widen joins a path with the branches that partly overlap it, for when they
// must share a connection. The lane then picks their messages out.
func (l *lane) widen(path string, branches []string) string {
	for {
		i := slices.IndexFunc(branches, func(other string) bool { return partlyOverlap(path, other) })
		if i < 0 {
			return path
		}
		path = topic.Join(path, branches[i])
		l.change(func(rules *laneRules) { rules.only = branches })
	}
}

func partlyOverlap(a, b string) bool {
	return topic.Overlap(a, b) && !topic.Covers(a, b) && !topic.Covers(b, a)
}

func (l *lane) overlaps(path string) bool {
	return slices.ContainsFunc(l.paths, func(held string) bool { return l.probe.Endpoint.Cloud.Overlap(held, path) })
}

// full reports whether the broker would refuse the connection another filter.
func (l *lane) full() bool {
	held := len(l.paths)
	if l.probe.single {
		held += len(l.probe.SysFilters)
	}
	return l.conn.limits.MaxFilters > 0 && held >= l.conn.limits.MaxFilters
}
