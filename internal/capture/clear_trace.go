package capture

import (
	"cmp"
	"slices"
	"time"

	"mqttaudit/internal/infer"
	"mqttaudit/internal/wire"
)

// maxSightings limits the clear-text messages that are kept to compare TLS connections with.
const maxSightings = 2 * infer.MaxMessages

// sighting is a message on a clear-text connection.
type sighting struct {
	at                  int64  // in Unix nanoseconds
	receiver            uint64 // the number of its connection, or fromPublisher
	topic               int32
	payload, properties uint32
}

const fromPublisher = ^uint64(0)

// clearText is the latest messages that could be read.
type clearText struct {
	sightings []sighting
	cutAt     time.Time // earlier ones have been dropped
}

// sight keeps a message, if there is a TLS connection to compare it with and no probe to do so.
func (cn *conn) sight(p *wire.Publish, topic int32, receiver uint64) {
	if !cn.sawTLS || cn.Probing {
		return
	}
	t := &cn.clear
	if len(t.sightings) == maxSightings {
		t.sightings = slices.Delete(t.sightings, 0, maxSightings/2)
		t.cutAt = time.Unix(0, t.sightings[0].at)
	}
	t.sightings = append(t.sightings, sighting{cn.at.UnixNano(), receiver, topic, p.PayloadLen, forwardedProperties(p)})
}

// forwardedProperties is the length of the properties that reach every MQTT 5 subscriber.
func forwardedProperties(p *wire.Publish) uint32 {
	if p.Alias != 0 {
		return 0
	}
	return uint32(p.PropertiesLen())
}

// clearTrace has each message once: as it was published, or else as one connection received it.
func (c *Capture) clearTrace() *infer.Trace {
	from := slices.MaxFunc([]time.Time{c.comparedFrom(), c.clear.cutAt}, time.Time.Compare)
	recent := slices.DeleteFunc(slices.Clone(c.clear.sightings), func(s sighting) bool {
		return s.at < from.UnixNano() || c.topics.topics[s.topic].Refused
	})
	if len(recent) == 0 {
		return nil
	}
	witness := witnesses(recent)
	recent = slices.DeleteFunc(recent, func(s sighting) bool { return s.receiver != witness[s.topic] })
	// Data that waited for a packet boundary was read late.
	slices.SortStableFunc(recent, func(a, b sighting) int { return cmp.Compare(a.at, b.at) })
	trace := infer.NewTrace(from)
	for _, s := range recent {
		t := &c.topics.topics[s.topic]
		if !trace.Add(time.Unix(0, s.at), infer.Message{Topic: t.Name, Payload: int(s.payload), Properties: int(s.properties)}) {
			return trace
		}
		if t.Messages > 0 {
			trace.SetQoS(t.Name, int(t.LowestQoS))
		}
	}
	trace.Extend(c.now)
	return trace
}

// witnesses chooses whose word to take for each topic: its publishers', or that of the receiver with the
// most of it. Among equals the busiest receiver wins, as one connection keeps the broker's order.
func witnesses(sightings []sighting) map[int32]uint64 {
	type view struct {
		topic    int32
		receiver uint64
	}
	ofTopic, inAll := map[view]int{}, map[uint64]int{}
	for _, s := range sightings {
		ofTopic[view{s.topic, s.receiver}]++
		inAll[s.receiver]++
	}
	best := map[int32]uint64{}
	for v, n := range ofTopic {
		old, chosen := best[v.topic]
		better := cmp.Or(n-ofTopic[view{v.topic, old}], inAll[v.receiver]-inAll[old], cmp.Compare(old, v.receiver)) > 0
		if !chosen || v.receiver == fromPublisher || old != fromPublisher && better {
			best[v.topic] = v.receiver
		}
	}
	return best
}
