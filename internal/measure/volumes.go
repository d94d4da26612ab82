package measure

import (
	"slices"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
	"mqttaudit/rates"
)

// Where no source shows each message, what a client is sent in all is compared with what the probe was sent.
const (
	// probeLag is how far apart the probe and another client may be sent one message.
	probeLag = 400 * time.Millisecond
	// pollTime allows for a large listing, whose counters are read well after it begins.
	pollTime = 35 * time.Second
	// A shortfall is less than half of the traffic, over this many ticks with traffic. A burst at an edge has fewer.
	fewTicks = 3
	// leastOverhead is what any PUBLISH has besides its payload: a header, a length, and a topic or an alias.
	leastOverhead = 5
)

// volume is the most that a subscription can have been sent over a period.
type volume struct {
	*flow
	from, to time.Time
	most     float64
	inBytes  bool
	// silent is set if that was nothing at all, and shows if it is what the client was sent besides answers.
	silent bool
	shows  float64
	// matched is what the probe was sent meanwhile.
	matched rates.Matched
}

// least is what the matched traffic comes to, in the volume's unit.
func (v *volume) least() float64 {
	if v.inBytes {
		return v.matched.PayloadBytes + leastOverhead*v.matched.Messages
	}
	return v.matched.Messages
}

// compareVolumes needs a probe: a capture also counts what the broker discards.
func (j judge) compareVolumes(receivers []*receiver) {
	if j.Broker.Protocol == "" {
		return
	}
	var volumes []volume
	for _, r := range receivers {
		for _, f := range r.flows {
			if f.live() && j.confirmed(f) {
				volumes = j.appendVolumes(volumes, f)
			}
		}
	}
	stretches := make([]rates.Stretch, len(volumes))
	for i, v := range volumes {
		from := slices.MaxFunc([]time.Time{v.from, v.Since, v.flow.to.Since}, time.Time.Compare)
		stretches[i] = rates.Stretch{Path: v.Path(), From: from.Add(probeLag), To: v.to.Add(-probeLag)}
	}
	for i, matched := range j.Meter.Within(stretches) {
		volumes[i].matched = matched
	}
	groups := j.groups(volumes)
	for i := range volumes {
		j.weigh(&volumes[i], groups[volumes[i].Filter])
	}
	for len(volumes) > 0 {
		n := 1
		for n < len(volumes) && volumes[n].flow.to == volumes[0].flow.to {
			n++
		}
		j.credit(volumes[:n])
		volumes = volumes[n:]
	}
}

// confirmed reports whether the client certainly holds the filter, so that its silence means something.
func (j judge) confirmed(f *flow) bool {
	return !f.Inferred && !f.Presumed && (f.to.AllSubscriptionsSeen || j.Coverage.Subscriptions.Complete)
}

// appendVolumes goes by the best source. The volume that shows something comes first.
func (j judge) appendVolumes(list []volume, f *flow) []volume {
	c, t := f.to, &f.tally
	switch r := c.receipt; {
	case j.trusts(f):
		if t.SeesPublishers || f.missed > 0 {
			return list
		}
		return append(list, volume{flow: f, from: t.From, to: t.To, most: float64(t.Sent + t.Own), silent: t.Sent == 0})
	case c.Socket != nil && !c.Socket.Recent.From.IsZero():
		for i, p := range []model.Period{c.Socket.Recent, c.Socket.Quiet} {
			v := volume{flow: f, from: p.From, to: p.To, most: float64(p.Sent), inBytes: true, silent: p.Sent == 0}
			if i == 0 {
				v.shows = float64(p.Sent) - float64(p.Received)
			}
			if f.maySkipOwn() {
				v.most += float64(p.Received)
			}
			if !c.Socket.MayCompress || v.silent || i == 0 {
				list = append(list, v)
			}
		}
	case r.From.IsZero() || !r.Polled && !j.Coverage.Deliveries.Complete:
	default:
		v := volume{flow: f, from: r.From, to: r.To, most: float64(r.Messages), shows: float64(r.Messages), silent: r.Messages == 0}
		if r.Polled {
			v.to = v.to.Add(-pollTime)
		}
		return append(list, v)
	}
	return list
}

// maySkipOwn reports whether the broker may keep the client's own messages from it.
func (f *flow) maySkipOwn() bool {
	if f.to.Bridge {
		return true
	}
	if f.Options != nil {
		return f.Options.NoLocal
	}
	return f.to.Protocol != "3.1" && f.to.Protocol != "3.1.1"
}

// group is a share group's members, offline ones too, and how many of them are sent anything.
type group struct{ members, silent int }

func (j judge) groups(volumes []volume) map[string]group {
	groups := map[string]group{}
	for i := range j.Subscriptions {
		filter := j.Subscriptions[i].Filter
		if name, _ := topic.Split(filter); name != "" {
			groups[filter] = group{members: groups[filter].members + 1}
		}
	}
	var last *flow
	for _, v := range volumes {
		if g, shared := groups[v.Filter]; shared && v.silent && v.matched.Ticks >= fewTicks && v.flow != last {
			g.silent++
			groups[v.Filter], last = g, v.flow
		}
	}
	return groups
}

// weigh finds a subscription short if its client is sent far less than that one filter matches.
func (j judge) weigh(v *volume, g group) {
	messages := v.matched.Messages
	switch {
	case v.most >= v.least()/2:
		return
	case !v.inBytes && !v.tallied && v.maySkipOwn() && (v.Options != nil || v.flow.to.Bridge || len(v.flow.to.Publishes) > 0):
		return
	case v.inBytes && v.flow.to.Socket.MayCompress && !v.silent:
		return
	case g.members > 1:
		// Only some brokers give each member its turn. Others may rightly leave one idle.
		inTurn := j.Broker.SharesInTurn && messages >= float64(fewTicks*g.members)
		if !v.silent || !inTurn && g.silent < g.members {
			return
		}
		messages /= float64(g.members)
	}
	if v.matched.Ticks < fewTicks || g.members > 0 && !j.Coverage.Subscriptions.Complete {
		v.Behind = v.Behind || v.silent && v.matched.Ticks > 1
		return
	}
	v.missed = max(v.missed, uint64(messages*(1-v.most/v.least())), 1)
	v.stopped = v.stopped || v.silent
}

// credit finds the filters that one client's volume shows to flow: its only live one, or all if the broker allows them all.
func (j judge) credit(volumes []volume) {
	c := volumes[0].flow.to
	// A rise in old counters may be from before it stalled.
	if slices.ContainsFunc(c.flows, func(f *flow) bool { return f.missed > 0 && f.stopped }) || c.receipt.Polled && j.MayBeStalled(c.Client) {
		return
	}
	volumes = slices.DeleteFunc(slices.Clone(volumes), func(v volume) bool { return v.shows <= 0 })
	alone := len(volumes) == 1 && !slices.ContainsFunc(c.flows, func(f *flow) bool { return !f.Exhaustive() && f != volumes[0].flow })
	var sum float64
	for _, v := range volumes {
		if !v.shared() {
			sum += v.least()
		}
	}
	for _, v := range volumes {
		if v.missed > 0 || v.inBytes && v.matched.Messages == 0 || !alone && !j.allows(v.flow) {
			continue
		}
		enough := v.least()
		if v.shared() || !v.inBytes {
			enough = 0
		}
		v.Seen = v.Seen || v.shows >= enough
		// Messages, unlike bytes, can be added up.
		v.Counted = v.Counted || !v.inBytes && !v.shared() && v.Exhaustive() && sum > 0 && v.most >= sum
		if alone && !v.inBytes && c.Basis == model.Measured && v.to.Sub(v.from) >= pollTime {
			v.DeliveredRate = c.Rate
		}
	}
}
