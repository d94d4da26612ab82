package infer

import (
	"math/rand/v2"
	"slices"
	"time"

	"mqttaudit/internal/testkit/scene"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/wire"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// played is what an audit sees of a scene.
type played struct {
	trace       *Trace
	times       []time.Time
	own         Connection
	connections map[*scene.Client]*Connection
}

// peer is a simulated broker's end of a connection. Bytes that are on their way count from a later time.
type peer struct {
	*scene.Client
	Connection
	sent, received uint64
	acks           []time.Duration
	nextPing       time.Duration
	unacknowledged int
}

func (p *peer) framed(parts ...int) uint64 {
	size := len(wire.Append(nil, 0, make([]byte, sum(parts))))
	if p.TLS12 {
		return uint64(size + 29)
	}
	return uint64(size + 22)
}

func (p *peer) packet(m scene.Message, qos byte) uint64 {
	properties := 0
	if p.V5 {
		properties = 1
	}
	return p.framed(2, len(m.Topic), 2*int(qos), properties, m.Payload)
}

func (p *peer) deliver(m scene.Message) {
	qos := min(p.QoS, m.By.QoS)
	if qos > 0 && p.StallsAt > 0 && m.At > p.StallsAt {
		p.unacknowledged++
	} else if qos > 0 {
		p.acks = append(p.acks, m.At+3*time.Millisecond)
	}
	if p.unacknowledged <= 20 || qos == 0 {
		p.sent += p.packet(m, qos)
	}
}

func (p *peer) read(at, stamp time.Duration) {
	for ; p.nextPing < at; p.nextPing += p.KeepAlive {
		p.sent += p.framed()
		p.received += p.framed()
	}
	for ; len(p.acks) > 0 && p.acks[0] < at; p.acks = p.acks[1:] {
		p.received += p.framed(2)
	}
	p.Readings = append(p.Readings, Reading{At: epoch.Add(stamp), Sent: p.sent, Received: p.received})
}

// play runs a scene as Mosquitto would. The probe gets its messages up to 40 ms late, and a dump of the sockets takes 2 ms.
func play(s *scene.Scene, length time.Duration) played {
	r := rand.New(rand.NewPCG(1, 1))
	out := played{trace: NewTrace(epoch), connections: map[*scene.Client]*Connection{}}
	probe := &scene.Client{V5: true, Filters: []string{"#"}, KeepAlive: 5 * time.Second}
	peers := map[*scene.Client]*peer{}
	var order []*peer
	var index topic.Index[*peer]
	var group []*peer
	for _, c := range append(slices.Clone(s.Clients), probe) {
		p := &peer{Client: c, sent: r.Uint64N(1e9), received: r.Uint64N(1e6), nextPing: time.Duration(r.Int64N(int64(c.KeepAlive)))}
		p.TLS = true
		peers[c], out.connections[c] = p, &p.Connection
		order = append(order, p)
		for _, filter := range c.Filters {
			if topic.Path(filter) != filter {
				group = append(group, p)
			} else {
				index.Add(filter, p)
			}
		}
	}
	messages, turn := s.Messages, 0
	until := func(at time.Duration) {
		for ; len(messages) > 0 && messages[0].At < at; messages = messages[1:] {
			m := messages[0]
			by := peers[m.By]
			by.received += by.packet(m, by.QoS)
			by.sent += uint64(by.QoS) * by.framed(2)
			to := index.Match(nil, m.Topic)
			for i, p := range to {
				if p.V5 || !slices.Contains(to[:i], p) {
					p.deliver(m)
				}
			}
			if len(group) > 0 && topic.Match(topic.Path(group[0].Filters[0]), m.Topic) {
				group[turn%len(group)].deliver(m)
				turn++
			}
			out.trace.Add(epoch.Add(m.At.Truncate(41*time.Millisecond)+41*time.Millisecond), Message{Topic: m.Topic, Payload: m.Payload})
		}
	}
	for at := time.Duration(0); at < length; at += 250 * time.Millisecond {
		out.times = append(out.times, epoch.Add(at))
		for i, p := range order {
			reached := at + 2*time.Millisecond*time.Duration(i)/time.Duration(len(order))
			until(reached)
			p.read(reached, at)
		}
	}
	out.trace.Extend(epoch.Add(length))
	out.own = peers[probe].Connection
	return out
}
