package sockets

import (
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
)

const (
	// settleTime is how long a new connection is left out: it may be the auditor's, or a health check.
	settleTime = time.Second
	// rateWindow is the most that a rate goes back.
	rateWindow = time.Minute
	// highBacklog is well above what is in flight to a client that keeps up.
	highBacklog = 32 << 10
)

// How to tell a client from a connection that has not logged in.
const (
	// Any TLS handshake or HTTP answer is longer than leastHandshake, and none is as long as mostHandshake.
	leastHandshake, mostHandshake = 64, 32 << 10
	// handshakeTime is when a handshake must be over, and loginTime when the broker has given up waiting for a login.
	handshakeTime, loginTime = 5 * time.Second, 2 * time.Minute
)

// tracked is a connection that is followed from one reading to the next.
type tracked struct {
	Connection
	identity    string
	first       time.Time // the first reading that had it
	openedAfter time.Time // zero if it is older than the readings
	reading     uint64    // the number of the latest one that had it
	old         bool      // the first reading had it, which is before the auditor connects
	own         bool
	answered    bool // the broker wrote to it after any handshake

	// Rates are measured from older, which newer replaces every half window.
	older, newer sample
	backlogSince time.Time
	periods      periods
}

type sample struct {
	at                time.Time
	written, received uint64
}

func (t *tracked) settled(now time.Time) bool {
	return t.old || now.Sub(t.first) >= settleTime
}

func (t *tracked) update(c Connection, now time.Time) {
	t.answered = t.answered || c.Written > t.Written && now.Sub(t.first) >= handshakeTime
	t.periods.update(t.Connection, c, now)
	t.Written, t.Queued, t.Received = c.Written, c.Queued, c.Received
	latest := sample{now, c.Written, c.Received}
	switch {
	case !t.settled(now): // its handshake and its retained messages are no rate
	case t.older.at.IsZero():
		t.older, t.newer = latest, latest
	case now.Sub(t.newer.at) >= rateWindow/2:
		t.older, t.newer = t.newer, latest
	}
	if c.Queued < highBacklog {
		t.backlogSince = time.Time{}
	} else if t.backlogSince.IsZero() {
		t.backlogSince = now
	}
}

// flow is the bytes of a connection over some seconds.
type flow struct{ sent, received, seconds float64 }

// flow is false until there has been a second to measure.
func (t *tracked) flow(now time.Time) (flow, bool) {
	f := flow{
		// An acknowledgement that comes while the kernel reads the counters is counted twice, for that one reading.
		sent:     max(0, float64(t.Written)-float64(t.older.written)),
		received: float64(t.Received - t.older.received),
		seconds:  now.Sub(t.older.at).Seconds(),
	}
	return f, !t.older.at.IsZero() && f.seconds >= 1
}

func (t *tracked) isClient(now time.Time) bool {
	if t.Listener.WebSocket || t.Written == 0 { // such a listener serves plain HTTP too
		return false
	}
	return t.Written < leastHandshake || t.Written+t.Received > mostHandshake || t.answered || now.Sub(t.first) >= loginTime
}

func (t *tracked) socket(now time.Time, site siteRate) evidence.Socket {
	counters := model.Socket{SentBytes: t.Written, ReceivedBytes: t.Received, QueuedBytes: t.Queued, Connection: t.identity}
	t.periods.fill(&counters, t.Listener)
	if f, ok := t.flow(now); ok {
		counters.SentRate = new(f.sent / f.seconds)
		counters.ShareOfSite = site.shareOf(f)
	}
	if !t.backlogSince.IsZero() {
		counters.BacklogSeconds = now.Sub(t.backlogSince).Seconds()
	}
	return evidence.Socket{
		Name: t.Name, Port: t.Listener.Port, Cookie: t.Cookie, OpenedAfter: t.openedAfter, IsClient: t.isClient(now), Counters: counters,
	}
}
