package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	bt "mqttaudit/internal/testkit/brokertest"
)

const conformancePolicy = `
username: app
clients:
  - {id: "historian-*", role: historian}
  - {id: "gw-*", role: gateway}
  - {id: "hmi-*", role: hmi}
  - {id: "worker-*", role: other}
  - {id: laptop, role: engineering}
  - {id: old-dashboard, role: dashboard}
wildcards:
  - {client: "historian-*", filter: "site/a/#", owner: Data, purpose: Record}
  - {client: "worker-*", filter: "site/jobs/+", owner: Data, purpose: Jobs}
  - {client: hmi-withheld, filter: "+/plans/today", owner: Planning, purpose: Display}
`

const (
	countedTopic    = "site/counted"
	countedMessages = 200
	secretTopic     = "secret/plans/today"
	backlogTopic    = "bulk/orders"
	// backlog is more than any broker queues for a session by default, if it has a limit.
	backlog = 2500
)

// A sceneFault is something that may be wrong with one client. The scene's own clients find out whether it is.
type sceneFault struct {
	name, client string
	rule         string
	// follows is the other rules that may name the client for it.
	follows []string
	real    bool
}

// conformanceScene is a small site with one of each fault, and healthy clients beside them.
type conformanceScene struct {
	t       *testing.T
	address string

	gateway, counter, planner, worker, refused, withheld *bt.Client
	// wasRefused is by client ID.
	wasRefused map[string]bool
	// held is the subscriptions that were granted, as "client filter qos".
	held      []string
	takeovers int
	countedAt time.Time
}

// join uses MQTT 3.1.1, which every broker speaks.
func (s *conformanceScene) join(id, user string, persistent bool) *bt.Client {
	return bt.ConnectAs(s.t, s.address, bt.Login{ID: id, User: user, Password: bt.Password, V311: true, Persistent: persistent})
}

// subscribe notes whether the broker granted the filter. A historian and the dashboard keep their sessions.
func (s *conformanceScene) subscribe(id, user, filter string, qos byte) *bt.Client {
	persistent := strings.HasPrefix(id, "historian") || id == "old-dashboard"
	if persistent { // the broker may outlive the test
		s.t.Cleanup(func() { s.join(id, user, false).Close() })
	}
	c := s.join(id, user, persistent)
	s.wasRefused[id] = c.Refused(filter, qos)
	if !s.wasRefused[id] {
		s.held = append(s.held, fmt.Sprint(id, " ", filter, " ", qos))
	}
	return c
}

// setScene does what happened before anybody thought of an audit.
func setScene(t *testing.T, address string) *conformanceScene {
	s := &conformanceScene{t: t, address: address, wasRefused: map[string]bool{}}
	s.subscribe("laptop", "app", "site/#", 0)
	s.subscribe("historian-qos0", "app", "site/a/#", 0)
	s.subscribe("historian-good", "app", "site/a/#", 1)
	s.subscribe("old-dashboard", "app", backlogTopic, 1).Close()
	s.counter = s.subscribe("hmi-counter", "app", countedTopic, 1)
	s.planner = s.subscribe("hmi-planner", "app", secretTopic, 1)
	require.Len(t, s.held, len(s.wasRefused), "the user app must be allowed everything")
	s.worker = s.subscribe("worker-1", "app", "$share/g/site/jobs/+", 1)
	s.refused = s.subscribe("hmi-refused", "limited", secretTopic, 1)
	s.withheld = s.subscribe("hmi-withheld", "limited", "+/plans/today", 1)

	s.gateway = s.join("gw-1", "app", false)
	publishMany(s.gateway, backlogTopic, backlog)
	s.gateway.Repeat(1, "site/a/press/temperature", "site/jobs/paint", secretTopic, backlogTopic)
	bt.Until(t, "the user app to be sent "+secretTopic, func() bool { return received(s.planner) > 0 })
	return s
}

// publishMany goes in steps, so that a broker loses none to a full window.
func publishMany(c *bt.Client, topic string, n int) {
	for i := range n {
		c.Publish(topic, 1, []byte("21.5"))
		if i%100 == 99 {
			c.Sync()
		}
	}
}

func received(c *bt.Client) int {
	n, _, _ := c.Received()
	return n
}

// play does what happens during the audit, which lasts at least until a time.
func (s *conformanceScene) play(until time.Time) {
	s.countedAt = time.Now()
	publishMany(s.gateway, countedTopic, countedMessages)
	bt.Until(s.t, "the counted messages", func() bool { return received(s.counter) >= countedMessages })

	twin := s.join("gw-twin", "app", false)
	for range 4 {
		time.Sleep(1100 * time.Millisecond) // NATS turns away an ID that comes back within a second
		next := s.join("gw-twin", "app", false)
		select {
		case <-twin.Done():
			if time.Now().Before(until) {
				s.takeovers++
			}
		case <-time.After(5 * time.Second):
		}
		twin = next
	}
}

// queued brings the offline session back, and counts what the broker had kept for it.
func (s *conformanceScene) queued() int {
	s.gateway.Close()
	back := s.join("old-dashboard", "app", true)
	defer back.Close()
	for before := -1; received(back) > before && received(back) < backlog; time.Sleep(time.Second) {
		before = received(back)
	}
	return received(back)
}

// faults ends the scene, and says what was really wrong. The first seven are the same for every broker.
func (s *conformanceScene) faults() []sceneFault {
	starved := func(id string, c *bt.Client) bool { return !s.wasRefused[id] && received(c) == 0 }
	const undelivered, rejected = "not-delivered", "suback-rejected"
	faults := []sceneFault{
		{"forgotten", "laptop", "broad-filter", []string{"outdraws-historian"}, true},
		{"qos0", "historian-qos0", "historian-qos0", nil, true},
		{"dropping", "old-dashboard", "messages-dropped", nil, s.queued() < backlog},
		{"share", "worker-1", undelivered, nil, starved("worker-1", s.worker)},
		{"refusal", "hmi-refused", rejected, nil, s.wasRefused["hmi-refused"]},
		{"withheld", "hmi-withheld", undelivered, nil, starved("hmi-withheld", s.withheld)},
		{"takeover", "gw-twin", "client-id-conflict", nil, s.takeovers >= 3},
	}
	// A broker that does not refuse withholds, and the other way round.
	return append(faults, slices.DeleteFunc([]sceneFault{
		{"withheld exact", "hmi-refused", undelivered, nil, starved("hmi-refused", s.refused)},
		{"refused wildcard", "hmi-withheld", rejected, nil, s.wasRefused["hmi-withheld"]},
		{"refused share", "worker-1", rejected, nil, s.wasRefused["worker-1"]},
	}, func(f sceneFault) bool { return !f.real })...)
}
