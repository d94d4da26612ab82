package measure

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/wire"
	"mqttaudit/rates"
)

const (
	// maxAwaited is how many topics are followed that the probe has not had.
	maxAwaited = 1000
	// deliveryTime is how far a log or capture and the probe may be apart on one message.
	deliveryTime = 2 * time.Second
)

// CrossCheck compares what the probe is sent with what a log or capture shows
// published. An ACL can hide topics from the probe, and a broker can raise their QoS.
type CrossCheck struct {
	counter *rates.Counter

	mu       sync.Mutex
	branches topic.Index[bool]
	since    time.Time // zero until the probe has subscribed
	awaited  map[string]published
}

type published struct {
	at   time.Time
	qos0 bool
}

// NewCrossCheck checks the probe that counts on this Counter.
func NewCrossCheck(counter *rates.Counter) *CrossCheck {
	return &CrossCheck{counter: counter, awaited: map[string]published{}}
}

// Start says that the probe holds these branches from now on.
func (c *CrossCheck) Start(branches []string, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, path := range branches {
		c.branches.Add(path, true)
	}
	c.since = now
}

// Published takes a message that the broker has accepted. It does not keep the name.
func (c *CrossCheck) Published(name string, qos byte, now time.Time) {
	if c.counter.Has(name) {
		if qos == 0 {
			c.noteQoS0(name)
		}
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	_, known := c.awaited[name]
	early := c.since.IsZero() || now.Sub(c.since) < deliveryTime
	if known || early || len(c.awaited) == maxAwaited || strings.HasPrefix(name, "$SYS/") {
		return
	}
	if len(c.branches.Match(nil, name)) > 0 {
		c.awaited[strings.Clone(name)] = published{now, qos == 0}
	}
}

func (c *CrossCheck) noteQoS0(name string) { c.counter.NoteQoS([]wire.Publish{{Topic: []byte(name)}}) }

// Gaps names the topics that were published under the branches, and have never reached the probe.
func (c *CrossCheck) Gaps(now time.Time) []model.Gap {
	c.mu.Lock()
	defer c.mu.Unlock()
	var withheld []string
	for _, name := range slices.Sorted(maps.Keys(c.awaited)) {
		switch p := c.awaited[name]; {
		case c.counter.Has(name):
			delete(c.awaited, name)
			if p.qos0 {
				c.noteQoS0(name)
			}
		case now.Sub(p.at) > deliveryTime/2:
			withheld = append(withheld, name)
		}
	}
	if withheld == nil {
		return nil
	}
	return []model.Gap{{Source: "probe", Code: model.TopicsWithheld, Affects: model.Traffic, Count: len(withheld), Subject: withheld[0]}}
}

// Forget drops what is awaited, as the probe has been away and may have missed it.
func (c *CrossCheck) Forget(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.awaited)
	c.since = now
}
