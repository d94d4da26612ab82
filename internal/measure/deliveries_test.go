package measure

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/wire"
	"mqttaudit/rates"
)

var began = time.Unix(1e9, 0)

func after(seconds int) time.Time { return began.Add(time.Duration(seconds) * time.Second) }

// holder is a client with one filter, whose socket has carried some bytes since the audit began.
type holder struct {
	filter         string
	sent, received uint64
	change         func(*model.Session, *model.Subscription)
	receipt        evidence.Receipt
}

// judged has "steady" carry 3 messages a second, and "burst" 30 in one second.
func judged(seconds int, broker model.Broker, holders map[string]holder) map[string]string {
	meter := rates.NewMeter(10)
	for n := range seconds {
		meter.Counter.Add(slices.Repeat([]wire.Publish{{Topic: []byte("steady"), PayloadLen: 20, Size: 31}}, 3), false)
		if n == 3 {
			meter.Counter.Add(slices.Repeat([]wire.Publish{{Topic: []byte("burst"), PayloadLen: 20, Size: 30}}, 30), false)
		}
		meter.Tick(after(n+1), time.Second)
	}
	broker.Protocol = "5"
	s := &model.Snapshot{Start: began, End: after(seconds), Broker: broker, Branches: []model.Branch{{Filter: "#", Measured: true}}}
	s.Coverage.Subscriptions.Complete = true
	a := &evidence.Account{HasSockets: true, Receipts: map[*model.Session]evidence.Receipt{}}
	for id, h := range holders {
		c := &model.Session{ID: id, Connected: new(true), Protocol: "3.1.1"}
		period := model.Period{From: began, To: s.End, Sent: h.sent, Received: h.received}
		if a.Receipts[c] = h.receipt; !h.receipt.Polled {
			c.Socket = &model.Socket{SentBytes: 3000, Recent: period, Quiet: period}
		}
		sub := model.Subscription{Holding: &model.Holding{Client: id, Filter: h.filter, QoS: new(1)}}
		if h.change != nil {
			h.change(c, &sub)
		}
		s.Clients, s.Subscriptions = append(s.Clients, model.Client{Session: c}), append(s.Subscriptions, sub)
	}
	slices.SortFunc(s.Clients, func(a, b model.Client) int { return strings.Compare(a.ID, b.ID) })
	slices.SortFunc(s.Subscriptions, func(a, b model.Subscription) int { return strings.Compare(a.Client, b.Client) })
	Traffic(s, meter, Options{})
	Deliveries(s, DeliveryOptions{Account: a, Meter: meter})
	verdicts := map[string]string{}
	for _, sub := range s.Subscriptions {
		switch d := sub.Delivery; {
		case d == nil:
		case d.Shortfall != nil:
			verdicts[sub.Client] = string(d.Shortfall.Cause)
		case d.Behind:
			verdicts[sub.Client] = "behind"
		case d.Seen:
			verdicts[sub.Client] = "seen"
		}
	}
	return verdicts
}

func TestSocketsShowWhoIsSentTooLittleWithinSixSeconds(t *testing.T) {
	require.Equal(t, map[string]string{"well": "seen", "starved": "unexplained", "trickle": "unexplained", "full": "not-reading"},
		judged(6, model.Broker{}, map[string]holder{
			"well":    {filter: "steady", sent: 18 * 33, received: 18 * 4},
			"starved": {filter: "steady"},
			"trickle": {filter: "steady", sent: 66, received: 8},
			"full":    {filter: "steady", sent: 600, change: func(c *model.Session, _ *model.Subscription) { c.Socket.StalledSeconds = 5 }},

			"idle":      {filter: "rare"},
			"one burst": {filter: "burst"},
			"no local":  {filter: "steady", received: 18 * 31, change: func(c *model.Session, _ *model.Subscription) { c.Protocol = "5" }},
			"late":      {filter: "steady", change: func(_ *model.Session, s *model.Subscription) { s.Since = after(4) }},
			"presumed":  {filter: "steady", change: func(_ *model.Session, s *model.Subscription) { s.Presumed = true }},
			"deflated":  {filter: "steady", sent: 90, change: func(c *model.Session, _ *model.Subscription) { c.Socket.MayCompress = true }},
			"offline":   {filter: "steady", change: func(c *model.Session, _ *model.Subscription) { c.Connected = new(false) }},
		}))
}

func TestSilenceThatNoRuleExplainsIsAFullWindow(t *testing.T) {
	require.Equal(t, map[string]string{"stuck": "unacknowledged"},
		judged(6, model.Broker{ChecksOnlySubscribe: true, LimitsInFlight: true}, map[string]holder{"stuck": {filter: "steady"}}))
}

func TestAnIdleMemberIsAFaultOnlyWhereMembersTakeTurns(t *testing.T) {
	group := map[string]holder{"busy": {filter: "$share/g/steady", sent: 600}, "idle": {filter: "$share/g/steady"}}
	require.Equal(t, map[string]string{"busy": "seen"}, judged(6, model.Broker{}, group))
	require.Equal(t, map[string]string{"busy": "seen", "idle": "unexplained"}, judged(6, model.Broker{SharesInTurn: true}, group))
	delete(group, "busy")
	require.Equal(t, map[string]string{"idle": "share-ignored"}, judged(6, model.Broker{Capabilities: &model.Capabilities{}}, group))
}

func TestAnAPIsCounterMayBeStale(t *testing.T) {
	stuck := func(seconds int) map[string]string {
		receipt := evidence.Receipt{Polled: true, From: began, To: after(seconds)}
		return judged(seconds, model.Broker{}, map[string]holder{"hmi": {filter: "steady", receipt: receipt}})
	}
	require.Empty(t, stuck(30))
	require.Equal(t, map[string]string{"hmi": "unexplained"}, stuck(45))
}
