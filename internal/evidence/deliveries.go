package evidence

import (
	"strings"
	"time"

	"mqttaudit/internal/topic"
)

// deliveries is the messages that the broker sent a client.
type deliveries struct {
	count uint64
	// The rate is of the messages after the first `before`, from `from` until `to` or the source's present.
	before   uint64
	from, to instant
	// Of a listing: when it was last read, the time up to which the count has every message, and the client's Refreshes.
	listedAt, hasAllUntil instant
	refreshes             uint64
	// unplaced is how many fitted none of its filters.
	unplaced     uint64
	window       window
	acknowledged uint64
}

// restart measures the rate from now on.
func (d *deliveries) restart(now instant) {
	if d != nil {
		d.before, d.from = d.count, now
	}
}

type delivery struct {
	topic string
	qos   byte
}

// Delivered states that the broker sent a client messages, or that it is known to have sent none.
func (s *Source) Delivered(stamp time.Time, name string, messages uint64) {
	s.lock()
	defer s.unlock()
	s.delivered(stamp, name, messages)
}

// Forwarded is Delivered for one message that has just been published, so that a filter in force must explain it.
func (s *Source) Forwarded(stamp time.Time, name, topic string, qos byte) {
	s.lock()
	defer s.unlock()
	r := s.delivered(stamp, name, 1)
	// Checking one in so many keeps the cost of a message the same, however many filters there are.
	if r == nil || !s.watch.shown.has(Subscribes) || r.deliveries.count%uint64(len(r.filters.list)/longFilterList+1) != 0 {
		return
	}
	d := delivery{topic, qos}
	hasExample := r.extra != nil && r.extra.unexplained != nil
	switch explained := r.explains(d); {
	case explained && hasExample && r.extra.unexplained.topic == topic:
		r.extra.unexplained = nil
		s.store.touch(r.entry)
	case !explained && !hasExample:
		r.more().unexplained = &delivery{strings.Clone(topic), qos}
		s.store.touch(r.entry)
	}
}

// explains allows for a filter that was given up, as messages may still have been queued for it.
// After a break it does not: the filter may be back, as when the broker restores an older state.
func (r *record) explains(d delivery) bool {
	for _, f := range r.filters.list {
		givenUp := f.unsubscribed && f.epoch >= r.source.watch.unbroken
		if (f.status != ended || givenUp) && d.fits(f.text, f.qos) {
			return true
		}
	}
	return false
}

func (d delivery) fits(filter string, qos *int) bool {
	return (qos == nil || int(d.qos) <= *qos) && topic.Match(topic.Path(filter), d.topic)
}

func (s *Source) delivered(stamp time.Time, name string, messages uint64) *record {
	s.shows(Deliveries)
	at := s.date(stamp)
	r := s.find(name)
	if r != nil && messages > 0 && r.offline() && at.sub(r.since) <= time.Second {
		return nil // a broker may send the news of a broken connection down that connection
	}
	if r != nil && r.online() && r.epoch == s.watch.epoch && r.status == held {
		r.at = max(r.at, at)
	} else {
		r = s.active(name, at)
	}
	if r.deliveries == nil {
		r.deliveries = &deliveries{from: max(s.from, s.clock.followedAt, r.since)}
		s.store.touch(r.entry)
	}
	r.deliveries.count += messages
	return r
}

// Replayed states that a client was sent a retained message on subscribing.
func (s *Source) Replayed(name string, payloadBytes uint64) {
	s.lock()
	defer s.unlock()
	x := s.edit(name).more()
	if !x.replayed {
		x.replays.Snapshots++
	}
	x.replayed = true
	x.replays.RetainedMessages++
	x.replays.RetainedBytes += payloadBytes
}

// Published states that the broker accepted a message from a client.
func (s *Source) Published(topic string, qos byte) {
	if s.store.OnPublish == nil {
		return
	}
	s.lock()
	live := s.proof.live
	s.unlock()
	if live {
		s.store.OnPublish(topic, qos)
	}
}
