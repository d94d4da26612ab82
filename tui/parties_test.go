package tui

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"mqttaudit/internal/model"
	_ "mqttaudit/internal/testkit/seeded"
	"mqttaudit/internal/topic"
)

// countedPlant has socket counters, two gateways and a connection with no name.
func countedPlant() *model.Result {
	r := plant()
	r.Subscriptions[1].Inferred, r.Subscriptions[1].Confidence = true, "high"
	r.Clients[0].Socket = &model.Socket{SentBytes: 9e9, ReceivedBytes: 4000, SentRate: new(99e3), Explained: new(0.6)}
	r.Clients[1].Socket = &model.Socket{SentBytes: 2e6, SentRate: new(0.0), QueuedBytes: 2e6, BacklogSeconds: 40}
	r.Clients = append([]model.Client{
		{Session: &model.Session{Address: "192.0.2.9:4000", Connected: new(true), Socket: &model.Socket{SentBytes: 5e6, SentRate: new(200e3)}}},
		{Session: &model.Session{ID: "a-gw", Publishes: []model.Published{{Branch: "site/press/#", QoS: 1}}}},
		{Session: &model.Session{ID: "b-gw", Publishes: []model.Published{{Branch: "site/paint/#", Inferred: true}}}},
	}, r.Clients...)
	return r
}

func TestSocketsAndPartiesGolden(t *testing.T) {
	o := Options{Tree: plantMeter().Tree}
	drive(o, 80, 24, countedPlant()).keys("3 j").golden(t, "clients-sockets")
	drive(o, 80, 30, countedPlant()).keys("4").golden(t, "topics-parties")
}

func TestNobodyReceivesOnlyIfAllIsInSight(t *testing.T) {
	r := plant()
	require.Contains(t, drive(Options{Tree: meter("alarms").Tree}, 80, 24, r).keys("4").text(), "nobody in sight")
	r.Coverage.Subscriptions.Complete = true
	require.Regexp(t, `To +nobody *\n`, drive(Options{Tree: meter("alarms").Tree}, 80, 24, r).keys("4").text())
}

func TestPartiesAreFoundOnlyNearTheScreen(t *testing.T) {
	var names []string
	for i := range 300 {
		names = append(names, fmt.Sprintf("site/client-%06d/t", i))
	}
	d := drive(Options{Tree: meter(names...).Tree}, 100, 24, crowd(300)).keys("4")
	require.Greater(t, len(d.topics.rows), 200)
	require.Less(t, len(d.topics.parties.byFilter), 50)
	require.Regexp(t, `client-\d+ .* client-\d+`, d.keys("G k").chosen())
}

func TestStemsHideNoOverlap(t *testing.T) {
	path := rapid.StringMatching(`((a|ab|\+|)/){0,3}(a|ab|\+|#)`)
	rapid.Check(t, func(rt *rapid.T) {
		a, b := path.Draw(rt, "a"), path.Draw(rt, "b")
		require.Equal(rt, topic.Overlap(a, b), links{{newLink("c", a, "0", false)}}.touching(b).count == 1)
	})
}

// BenchmarkParties times the topic tree with 100,000 subscriptions. "find" runs outside Update.
func BenchmarkParties(b *testing.B) {
	var names []string
	for i := range 1000 {
		names = append(names, fmt.Sprintf("site/client-%06d/t", i))
	}
	r := crowd(100_000)
	d := drive(Options{Tree: meter(names...).Tree}, 200, 50, r).keys("4")
	b.Run("key", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			d.send(keyPress([]string{"j", "k"}[i%2]))
		}
	})
	b.Run("find", func(b *testing.B) {
		for b.Loop() {
			d.topics.parties.dropLinks()
			d.run(d.topics.parties.sync(r, d.topics.totalled, d.topics.rows[:50]))
		}
	})
}
