package probe

import (
	"context"
	"fmt"
	"slices"

	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

// maxLanes limits the connections that partly overlapping branches may take.
const maxLanes = 8

// layout spreads the branches over lanes, each time that the link connects.
type layout struct {
	probe   *Probe
	link    *link
	paths   []string // the widest first
	lanes   []*lane
	granted []string
}

// subscribeBranches asks for the widest branches first, so that a narrower one
// is needed only where a wider one is refused.
func (p *Probe) subscribeBranches(ctx context.Context, link *link) error {
	if p.Sparkplug != nil {
		p.Sparkplug.Interrupted()
	}
	l := &layout{probe: p, link: link, paths: topic.WidestFirst(p.Branches)}
	first, err := l.openLane(ctx)
	if err != nil {
		return err
	}
	if p.single {
		if err := p.askSys(ctx, link, first.conn); err != nil {
			return err
		}
		// With no second connection to sample QoS on, count at QoS 1 where that loses nothing:
		// Mosquitto cuts a retained snapshot short at QoS 1.
		caps := first.conn.Capabilities
		qos1 := caps != nil && caps.MaxQoS > 0 && p.Retained == nil && !p.Store.UpgradesQoS() && p.Endpoint.Cloud == nil
		p.qos1.Store(qos1)
		first.change(func(rules *laneRules) { rules.qos1 = qos1 })
	}
	outcomes := map[string]model.Branch{}
	for _, path := range l.paths {
		outcomes[path], err = l.place(ctx, path)
		if err != nil {
			return err
		}
	}
	p.recordBranches(outcomes)
	return nil
}

func (l *layout) openLane(ctx context.Context) (*lane, error) {
	p := l.probe
	rules := &laneRules{live: p.Counter}
	if l.link.first() {
		rules.retained = p.Retained
	}
	added := &lane{probe: p}
	added.rules.Store(rules)
	conn, err := l.link.open(ctx, Receiver{Publishes: added.publishes, WantPayload: p.wantPayload})
	if err != nil {
		return nil, err
	}
	added.conn = conn
	l.lanes = append(l.lanes, added)
	return added, nil
}

// place subscribes to one branch, if that is needed and possible.
func (l *layout) place(ctx context.Context, path string) (model.Branch, error) {
	for _, wide := range l.granted {
		if l.probe.Endpoint.Cloud.Covers(wide, path) {
			return model.Branch{Filter: path, Measured: true, Outcome: "covered by " + wide}, nil
		}
	}
	if !topic.Harmless(path) {
		return model.Branch{Filter: path, Outcome: "not asked for: " + ErrNotHarmless.Error()}, nil
	}
	filter := path
	if l.probe.single && l.probe.Endpoint.Cloud == nil { // nothing wider than was named is paid for
		filter = l.lanes[0].widen(path, l.paths)
	}
	free, err := l.freeLane(ctx, filter)
	if err != nil {
		return model.Branch{}, err
	}
	if free == nil {
		outcome := fmt.Sprintf("not asked for: it overlaps other branches on all %d connections", len(l.lanes))
		if l.lanes[0].full() {
			outcome = "not asked for: the broker allows a connection no more filters"
		}
		return model.Branch{Filter: path, Outcome: outcome}, nil
	}
	a, err := free.add(ctx, filter, l.granted)
	if a.granted() {
		l.granted = append(l.granted, filter)
	}
	return a.branch(path), err
}

// freeLane finds or opens a lane that nothing of a filter arrives on yet. It is nil if there can be none.
func (l *layout) freeLane(ctx context.Context, filter string) (*lane, error) {
	i := slices.IndexFunc(l.lanes, func(candidate *lane) bool { return !candidate.overlaps(filter) && !candidate.full() })
	switch {
	case i >= 0:
		return l.lanes[i], nil
	case l.probe.single || len(l.lanes) == maxLanes || !l.probe.hasSpareSlot():
		return nil, nil
	}
	return l.openLane(ctx)
}

// recordBranches keeps the order in which the branches were given.
func (p *Probe) recordBranches(outcomes map[string]model.Branch) {
	var measured []string
	for _, path := range p.Branches {
		p.record.branch(outcomes[path])
		if outcomes[path].Measured {
			measured = append(measured, path)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.measured = measured
}
