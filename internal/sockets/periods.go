package sockets

import (
	"time"

	"mqttaudit/internal/model"
)

// pingGap is the least time between two pings, as a keep-alive counts whole seconds.
const pingGap = 700 * time.Millisecond

// periods follows what a connection carries besides pings.
type periods struct {
	total        sample
	older, newer sample // as for its rate
	quiet        sample // since the broker last wrote more than it got
	pinged       time.Time
	// taken is the bytes that the peer has acknowledged, which last grew, or were all of them, at takenAt.
	taken   uint64
	takenAt time.Time
}

// isPing reports whether some bytes are a PINGRESP: bare, or in a record of one of TLS's usual ciphers.
func isPing(bytes uint64, l Listener) bool {
	if l.TLS {
		return bytes == 23 || bytes == 24 || bytes == 31
	}
	return bytes == 2
}

func (p *periods) update(before, c Connection, now time.Time) {
	// The kernel can count an acknowledgement twice, for one reading.
	written, received := c.Written-min(c.Written, before.Written), c.Received-before.Received
	if isPing(written, c.Listener) && received <= written && now.Sub(p.pinged) >= pingGap {
		written, received, p.pinged = 0, 0, now
	}
	p.total = sample{now, p.total.written + written, p.total.received + received}
	switch {
	case p.older.at.IsZero():
		p.older, p.newer, p.quiet = p.total, p.total, p.total
	case now.Sub(p.newer.at) >= rateWindow/2:
		p.older, p.newer = p.newer, p.total
	}
	if written > received {
		p.quiet = p.total
	}
	if taken := c.Written - c.Queued; taken != p.taken || c.Queued == 0 || p.takenAt.IsZero() {
		p.taken, p.takenAt = taken, now
	}
}

func (p *periods) since(s sample) model.Period {
	return model.Period{From: s.at, To: p.total.at, Sent: p.total.written - s.written, Received: p.total.received - s.received}
}

func (p *periods) fill(s *model.Socket, l Listener) {
	s.Recent, s.Quiet = p.since(p.older), p.since(p.quiet)
	s.StalledSeconds = p.total.at.Sub(p.takenAt).Seconds()
	s.MayCompress = l.WebSocket
}
