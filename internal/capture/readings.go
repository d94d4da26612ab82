package capture

import (
	"slices"
	"time"

	"mqttaudit/internal/infer"
)

const (
	// A TLS connection's byte counts are kept this often, for this long.
	readEvery  = 250 * time.Millisecond
	compareFor = time.Minute
	// loginTime leaves out a new connection's handshake, and the retained messages that follow it.
	loginTime = time.Second
	// maxWeighed limits the TLS connections that have readings.
	maxWeighed = 10_000
)

// byteCount is the bytes that each side of a connection had sent by a time.
type byteCount struct {
	at    int64 // in Unix nanoseconds
	bytes [2]uint64
}

// weigh notes a TLS connection's byte counts, as the next reading will find them.
func (cn *conn) weigh() {
	if cn.opened && cn.now.Sub(cn.first) < loginTime {
		cn.loginBytes = [2]uint64{cn.halves[0].bytes, cn.halves[1].bytes}
		return
	}
	if cn.readings == nil {
		if cn.weighed == maxWeighed {
			cn.unweighed = true
			return
		}
		cn.weighed++
		cn.readings = []byteCount{{at: cn.start.UnixNano()}}
		if cn.opened {
			cn.readings[0] = byteCount{cn.first.Add(loginTime).UnixNano(), cn.loginBytes}
		}
	}
	next := byteCount{cn.now.Truncate(readEvery).Add(readEvery).UnixNano(), [2]uint64{cn.halves[0].bytes, cn.halves[1].bytes}}
	if last := &cn.readings[len(cn.readings)-1]; last.at == next.at {
		*last = next
		return
	}
	if kept := int(compareFor/readEvery) + 2; len(cn.readings) == 2*kept {
		cn.readings = slices.Delete(cn.readings, 0, kept)
	}
	cn.readings = append(cn.readings, next)
}

// counters is a copy of the readings up to now, as the broker's end sees them.
func (cn *conn) counters() (list []infer.Reading) {
	for _, r := range cn.readings {
		list = append(list, infer.Reading{At: time.Unix(0, r.at), Sent: r.bytes[1-cn.client], Received: r.bytes[cn.client]})
	}
	if last := list[len(list)-1]; last.At.Before(cn.now) {
		last.At = cn.now
		list = append(list, last)
	}
	return list
}

// comparedFrom is the start of the time over which TLS connections are compared with the messages.
func (c *Capture) comparedFrom() time.Time {
	return slices.MaxFunc([]time.Time{c.start, c.now.Add(-compareFor)}, time.Time.Compare)
}

func (c *Capture) readingTimes() (times []time.Time) {
	for at := c.comparedFrom().Truncate(readEvery).Add(readEvery); !at.After(c.now); at = at.Add(readEvery) {
		times = append(times, at)
	}
	return times
}
