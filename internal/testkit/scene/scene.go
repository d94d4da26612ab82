// Package scene draws random sites, whose truth the inference from byte counts is checked against.
package scene

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"mqttaudit/internal/topic"
)

// Options sizes a Scene.
type Options struct {
	Seed                    uint64
	Publishers, Subscribers int
	// Each publisher has an area of so many lines, each with so many signals.
	Lines, Signals int
	// Period is about how often a topic is published to.
	Period, Length time.Duration
	// Hard makes two publishers twins, and adds a share group and stalled readers.
	Hard bool
	// Regular has every gateway scan its topics at the same instants, with payloads of one size.
	Regular bool
	// Narrow has nearly every filter match one line, or less.
	Narrow bool
}

// Scene is a site's clients and all that they publish.
type Scene struct {
	Clients  []*Client
	Messages []Message // in order
	Topics   []string
}

// Client publishes or subscribes.
type Client struct {
	ID        string
	V5, TLS12 bool
	QoS       byte
	KeepAlive time.Duration
	Filters   []string
	Publishes []string // topics
	// StallsAt is when it stops acknowledging, if not zero.
	StallsAt time.Duration
}

// Message is one publish.
type Message struct {
	At      time.Duration
	By      *Client
	Topic   string
	Payload int
}

var signals = []string{"temp", "flow", "pressure", "level", "speed", "state", "torque", "amps", "volts", "vibration", "count", "alarm"}

// New draws a Scene.
func New(o Options) *Scene {
	r := rand.New(rand.NewPCG(o.Seed, 0))
	s := &Scene{}
	add := func(id string) *Client {
		c := &Client{ID: id, V5: r.IntN(2) == 0, TLS12: r.IntN(2) == 0, QoS: byte(r.IntN(2)), KeepAlive: time.Duration(2+r.IntN(14)) * time.Second}
		s.Clients = append(s.Clients, c)
		return c
	}
	for area := range o.Publishers {
		habits := uint64(area + 1)
		if o.Hard && area == 1 {
			habits = 1
		}
		s.publish(add(fmt.Sprintf("gw-%d", area)), area, o, rand.New(rand.NewPCG(o.Seed, habits)))
	}
	slices.SortStableFunc(s.Messages, func(a, b Message) int { return cmp.Compare(a.At, b.At) })
	for i := range o.Subscribers {
		c := add(fmt.Sprintf("app-%d", i))
		for range 1 + r.IntN(2) {
			c.Filters = append(c.Filters, filter(r, o))
		}
		c.Filters = slices.Compact(c.Filters)
	}
	if o.Hard {
		shared := fmt.Sprintf("$share/g/site/area%d/#", r.IntN(o.Publishers))
		for i := range 2 + r.IntN(2) {
			add(fmt.Sprintf("member-%d", i)).Filters = []string{shared}
		}
		for i := range 2 {
			c := add(fmt.Sprintf("stalled-%d", i))
			c.Filters, c.QoS, c.StallsAt = []string{filter(r, o)}, 1, 1+time.Duration(r.Int64N(int64(o.Length)))
		}
	}
	return s
}

// publish plans a gateway's messages: all its topics in one scan, each on its own timer, or each at random.
func (s *Scene) publish(c *Client, area int, o Options, r *rand.Rand) {
	style := r.IntN(3)
	period := func() time.Duration { return time.Duration((0.6 + 0.8*r.Float64()) * float64(o.Period)) }
	every := period()
	start := time.Duration(r.Int64N(int64(every)))
	if o.Regular {
		style, every, start = 0, o.Period, 0
	}
	for line := range o.Lines {
		for _, signal := range signals[:o.Signals] {
			name := fmt.Sprintf("site/area%d/line%d/%s", area, line, signal)
			c.Publishes = append(c.Publishes, name)
			s.Topics = append(s.Topics, name)
			if style != 0 {
				every = period()
				start = time.Duration(r.Int64N(int64(every)))
			}
			size, jitter := 10+r.IntN(140), 4
			if o.Regular {
				size, jitter = 20, 1
			}
			for at := start; at < o.Length; at += every {
				s.Messages = append(s.Messages, Message{At: at, By: c, Topic: name, Payload: size + r.IntN(jitter)})
				if style == 2 {
					every = time.Duration(r.ExpFloat64() * float64(o.Period))
				}
			}
		}
	}
}

func filter(r *rand.Rand, o Options) string {
	area, line, signal := fmt.Sprint("area", r.IntN(o.Publishers)), fmt.Sprint("line", r.IntN(o.Lines)), signals[r.IntN(o.Signals)]
	choices := []string{
		"site/" + area + "/#", "site/" + area + "/" + line + "/#", "site/" + area + "/" + line + "/+", "site/" + area + "/" + line + "/" + signal,
		"site/" + area + "/+/" + signal, "site/+/" + line + "/#", "site/+/" + line + "/" + signal, "site/+/+/" + signal,
	}
	if r.IntN(max(20, o.Subscribers/5)) == 0 {
		return "site/#"
	}
	if o.Narrow {
		choices = choices[1:5]
	}
	return choices[r.IntN(len(choices))]
}

// Matching lists the topics that any of some filters match, in order.
func (s *Scene) Matching(filters []string) (topics []string) {
	for _, name := range s.Topics {
		if slices.ContainsFunc(filters, func(f string) bool { return topic.Match(topic.Path(f), name) }) {
			topics = append(topics, name)
		}
	}
	slices.Sort(topics)
	return topics
}
