package audit

import (
	"maps"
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
	// The first flow, the first since the auditor began to count, and the latest.
	first, firstCounting, last *flow
}

func (c *counts) clone() counts {
	clone := *c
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
	received, ok := c.values[StatReceived]
	if r.Stat != StatSent || !ok {
		return
	}
	c.last = &flow{received: received, sent: r.Value}
	if !r.At.IsZero() {
		c.last.own, c.last.counted = int64(r.Own), int64(r.Counted)
		if c.firstCounting == nil && len(st.branches) > 0 {
			c.firstCounting = c.last
		}
	}
	if c.first == nil {
		c.first = c.last
	}
}

// CountsCurrent states that the broker has sent every count that changed up to this time.
func (st *State) CountsCurrent(at time.Time) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.counts.at = at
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
	from := c.firstCounting
	if from == nil || c.last.received-from.received < fewMessages {
		return nil
	}
	return new(min(1, float64(c.last.counted-from.counted)/float64(c.last.received-from.received)))
}
