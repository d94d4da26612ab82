package capture

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/infer"
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

const (
	// maxCompared is how many TLS connections are compared with the messages, the heaviest first.
	maxCompared = 1000
	// A live capture compares again after compareRest, or compareRatio times as long as it took.
	compareRest  = 10 * time.Second
	compareRatio = 50
	// leastExplained keeps a small filter from standing for a connection that is mostly unexplained.
	leastExplained = 0.5
	// unseenShare is how much the messages may lack, beside a connection's bytes, for its filters to be rounded up.
	unseenShare = 0.05
)

// comparison is the state of inferring TLS connections' topics. Report alone uses it, mostly without the lock.
type comparison struct {
	due    time.Time
	probe  probeRounds
	gaps   infer.Gaps
	stated map[*conn]*infer.Statement
}

// sample is a copy of a TLS connection's counters.
type sample struct {
	conn     *conn
	subject  infer.Subject
	counters infer.Connection
}

func (s sample) bytes() uint64 {
	first, last := s.counters.Readings[0], s.counters.Readings[len(s.counters.Readings)-1]
	return last.Sent - first.Sent + last.Received - first.Received
}

// compareEncrypted infers what TLS connections are sent and publish, from the probe's messages or else the clear-text ones.
func (c *Capture) compareEncrypted(conns []*conn) {
	cm := &c.comparison
	c.mu.Lock()
	last := !c.live || c.done
	c.mu.Unlock()
	if conns == nil && cm.stated == nil || !last && time.Now().Before(cm.due) {
		return
	}
	began := time.Now()
	var trace *infer.Trace
	var branches []string
	if c.Probing {
		trace, branches = c.probeTrace()
		if trace == nil {
			return
		}
	}
	clients := infer.Clients(c.Store, func(s *model.Session) bool { return s.Wire != nil && s.Wire.Encrypted })
	own := c.Store.OwnAddresses()

	c.mu.Lock()
	if !c.Probing {
		trace = c.clearTrace()
	}
	samples, times, leftOut := c.samples(conns, clients, own), c.readingTimes(), c.unweighed
	c.mu.Unlock()

	if trace != nil {
		if analysis := infer.Analyse(trace, times, nil); analysis != nil {
			c.explain(analysis, samples[:min(len(samples), maxCompared)], infer.NewSight(branches, trace.Topics(), c.Approved))
			c.noteLimit(leftOut || len(samples) > maxCompared)
		}
	}
	cm.due = time.Now().Add(max(compareRest, compareRatio*time.Since(began)))
}

func (c *Capture) noteLimit(reached bool) {
	const subject = "TLS"
	c.source.Withdraw(model.LimitReached, subject)
	if reached {
		c.source.Gap(model.Gap{Code: model.LimitReached, Subject: subject, Cause: show.Count(maxCompared) + " TLS connections to infer filters for"})
	}
}

// samples leaves out the auditor's own connections. The heaviest is first.
func (c *Capture) samples(conns []*conn, clients map[string]infer.Client, own []string) (list []sample) {
	for _, cn := range conns {
		address := evidence.CanonicalAddress(cn.address())
		client := clients[address]
		if cn.left || cn.readings == nil || slices.Contains(own, address) || client.Session != nil && client.Self {
			continue
		}
		list = append(list, sample{
			conn:     cn,
			subject:  infer.Subject{Client: client, Peer: address, Young: cn.opened && cn.first.After(c.comparedFrom())},
			counters: infer.Connection{Readings: cn.counters(), TLS: true, Version: client.Version(), Known: client.Known},
		})
	}
	slices.SortStableFunc(list, func(a, b sample) int { return cmp.Compare(b.bytes(), a.bytes()) })
	return list
}

func (c *Capture) explain(analysis *infer.Analysis, samples []sample, in infer.Sight) {
	if config := c.Store.Broker().Config; config == nil || !config.UpgradeOutgoingQoS {
		for _, s := range samples {
			analysis.LearnQoS(s.counters)
		}
	}
	results := map[*conn]infer.Result{}
	unseen := 0.0 // bytes that were published, and are not among the messages
	for _, s := range samples {
		if r, ok := analysis.Explain(s.counters); ok {
			results[s.conn] = r
			unseen += float64(r.Published.Bytes) * (1 - r.Published.Explained)
		}
	}

	cm := &c.comparison
	stated := map[*conn]*infer.Statement{}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range samples {
		cn := s.conn
		if cn.left {
			continue
		}
		said := cmp.Or(cm.stated[cn], new(infer.Statement))
		stated[cn] = said
		r, ok := results[cn]
		if !ok {
			continue
		}
		r.Sent.Filters = c.supported(r.Sent, s.subject, unseen)
		said.Update(s.subject, r, in)
		c.source.Infer(cn.first, cn.name, said.Inferences)
		cn.wire.Publishes = slices.Clone(said.Publishes)
		cn.wire.Explained = &r.Sent.Explained
		cn.report()
	}
	cm.stated = stated
	cm.gaps.State(c.source, maps.Values(stated))
}

// supported is the filters that a capture can stand by.
func (c *Capture) supported(sent infer.Flow, s infer.Subject, unseen float64) (filters []infer.Filter) {
	allKnown := s.Session != nil && s.AllSubscriptionsSeen
	for _, f := range sent.Filters {
		if sent.Explained < leastExplained || allKnown && f.Confidence != infer.High {
			continue
		}
		// All that the clear text shows of a branch may be a small part of it.
		if !c.Probing && unseen > unseenShare*float64(sent.Bytes) {
			f.Path = f.Narrowest
		}
		filters = append(filters, f)
	}
	return filters
}
