package model

import (
	"maps"
	"slices"
	"time"
)

// Stat is a number that a broker keeps.
type Stat string

// The numbers that an audit uses.
const (
	StatSubscriptions Stat = "subscriptions" // without shared ones
	StatShared        Stat = "shared_subscriptions"
	StatConnected     Stat = "clients_connected"
	StatSessions      Stat = "clients_total" // connected or stored
	StatReceived      Stat = "messages_received"
	StatSent          Stat = "messages_sent"
	StatDropped       Stat = "messages_dropped"
	StatRetained      Stat = "messages_retained"
	StatStored        Stat = "messages_stored"
	StatUptime        Stat = "uptime_seconds"
	// StatReceivedLastMinute is a moving average of messages a minute.
	StatReceivedLastMinute Stat = "messages_received_1min"
	StatRefusals           Stat = "subscribes_refused"
)

// Reading is one value of a Stat.
type Reading struct {
	Stat  Stat
	Value int64
	// At is zero for a retained value, which is from before the auditor came.
	At time.Time
	// Own is how many messages the auditor has received, and Counted how many
	// of those it counted as traffic.
	Own, Counted uint64
}

// flow is the broker's message counters and the auditor's at one moment.
type flow struct {
	received, sent, own, counted int64
}

type counts struct {
	values map[Stat]int64
	at     time.Time // when the values were last known to be current
	// The first flow since the auditor began to count, and the latest. A retained
	// one will not do: it may be from before an earlier audit ended.
	first, last   *flow
	droppedBefore *int64
	backlogs      []backlog // one for each of the latest ticks
}

func (c *counts) clone() counts {
	clone := *c
	clone.backlogs = slices.Clone(c.backlogs)
	clone.values = map[Stat]int64{}
	maps.Copy(clone.values, c.values)
	return clone
}

// Count records a reading. StatReceived must come before StatSent.
func (st *State) Count(r Reading) {
	st.mu.Lock()
	defer st.mu.Unlock()
	c := &st.counts
	if c.values == nil {
		c.values = map[Stat]int64{}
	}
	c.values[r.Stat] = r.Value
	if n := len(c.backlogs); r.Stat == StatStored && n > 0 {
		c.backlogs[n-1].stored = r.Value
	}
	if r.Stat == StatDropped && c.droppedBefore == nil {
		// Old Mosquitto lets an unchanged count expire, so one that first comes live has just risen.
		if c.droppedBefore = new(r.Value); !r.At.IsZero() {
			c.droppedBefore = new(max(0, r.Value-1))
		}
	}
	received, ok := c.values[StatReceived]
	if r.Stat != StatSent || !ok || r.At.IsZero() {
		return
	}
	c.last = &flow{received, r.Value, int64(r.Own), int64(r.Counted)}
	if c.first == nil && len(st.branches) > 0 {
		c.first = c.last
	}
}

// CountsCurrent states that the broker has sent every count that changed up to this time.
func (st *State) CountsCurrent(at time.Time) {
	st.mu.Lock()
	defer st.mu.Unlock()
	c := &st.counts
	if stored, ok := c.values[StatStored]; ok {
		if len(c.backlogs) == 0 { // the retained value stands for the time before
			c.backlogs = []backlog{{stored: stored}}
		}
		c.backlogs = append(c.backlogs[max(0, len(c.backlogs)-maxBacklogs):], backlog{at, stored})
	}
	c.at = at
}

// CountLost forgets one count.
func (st *State) CountLost(stat Stat) {
	st.mu.Lock()
	defer st.mu.Unlock()
	delete(st.counts.values, stat)
}

// CountsLost forgets the counts, which a lost connection or a restart voids.
func (st *State) CountsLost() {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.counts = counts{}
}

// maxBacklogs is about an hour of ticks.
const maxBacklogs = 400

// dropped is how many messages the broker has dropped during the audit.
func (c *counts) dropped() *int64 {
	switch {
	case c.at.IsZero():
		return nil
	case c.droppedBefore == nil:
		return new(int64(0))
	}
	return new(c.values[StatDropped] - *c.droppedBefore)
}

// fewMessages is too few for a ratio of counters that tick at different moments.
const fewMessages = 10

// fanOut is the copies that the broker sends to others for each message.
func (c *counts) fanOut() *float64 {
	if c.first == nil || c.last.received-c.first.received < fewMessages {
		return nil
	}
	sent := c.last.sent - c.first.sent - (c.last.own - c.first.own)
	return new(max(0, float64(sent)/float64(c.last.received-c.first.received)))
}

// trafficSeen is the share of the broker's incoming messages that were counted.
func (c *counts) trafficSeen() *float64 {
	from := c.first
	if from == nil || c.last.received-from.received < fewMessages {
		return nil
	}
	return new(min(1, float64(c.last.counted-from.counted)/float64(c.last.received-from.received)))
}
