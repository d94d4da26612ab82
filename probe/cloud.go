package probe

import (
	"fmt"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/wire"
)

// nearCap is the share of a cap from which the broker may be holding messages back: its seconds are not the auditor's.
const nearCap = 0.9

// limits is those of a metered broker, and the probe's own where they are stricter.
func (e *Endpoint) limits() model.Cloud {
	var c model.Cloud
	if e.Cloud != nil {
		c = *e.Cloud
	}
	c.ConnectEvery = max(c.ConnectEvery, firstBackoff)
	c.PingEvery = max(c.PingEvery, pingEvery)
	return c
}

// Billed is how many messages a metered broker will bill for what it has sent the auditor.
func (p *Probe) Billed() uint64 { return p.billed.Load() }

// gauge watches what a metered broker sends one connection.
type gauge struct {
	probe *Probe
	cloud *model.Cloud
	link  *link

	second          time.Time // when the current one began
	messages, bytes int
	cappedAt        time.Time
}

func (g *gauge) add(batch []wire.Publish, now time.Time) {
	if now.Sub(g.second) >= time.Second {
		g.second, g.messages, g.bytes = now, 0, 0
	}
	unit := g.cloud.BilledBytes
	for i := range batch {
		size := len(batch[i].Topic) + int(batch[i].PayloadLen)
		g.bytes += size
		g.probe.billed.Add(uint64((size + unit - 1) / unit))
	}
	g.messages += len(batch)
	if limit := g.reached(); limit != "" && g.link != nil {
		g.cappedAt = now
		cause := fmt.Sprintf("%s sends one connection at most %s", g.cloud.Name, limit)
		g.probe.record.self.Gap(model.Gap{Code: model.RateCapped, Subject: g.link.name, Affects: g.link.facts, Cause: cause, Over: true, Ended: now})
	}
	if now.Sub(g.cappedAt) < 2*time.Second && g.probe.Sparkplug != nil { // a skipped number is then no fault of the node's
		g.probe.Sparkplug.Interrupted()
	}
}

// reached words the cap that this second has come to, or is empty.
func (g *gauge) reached() string {
	near := func(n, limit int) bool { return limit > 0 && float64(n) >= nearCap*float64(limit) }
	switch {
	case near(g.messages, g.cloud.MaxRate):
		return show.Plural(g.cloud.MaxRate, "message") + " a second"
	case near(g.bytes, g.cloud.MaxByteRate):
		return show.Bytes(float64(g.cloud.MaxByteRate)) + " a second"
	}
	return ""
}
