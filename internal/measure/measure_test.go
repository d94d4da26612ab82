package measure

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	"mqttaudit/internal/wire"
	"mqttaudit/rates"
)

func second(n int) time.Time { return time.Unix(1e9+int64(n), 0) }

func publish(meter *rates.Meter, name string, messages int) {
	for range messages {
		meter.Counter.Add([]wire.Publish{{Topic: []byte(name)}}, false)
	}
}

// holding makes a Snapshot from pairs of a client and a filter, in order of client.
func holding(branch string, pairs ...[2]string) *model.Snapshot {
	s := &model.Snapshot{Branches: []model.Branch{{Filter: branch, Measured: true}}}
	unknown := model.DeliveryRate{Basis: model.Unknown}
	for _, pair := range pairs {
		if s.Client(pair[0]) == nil {
			s.Clients = append(s.Clients, model.Client{Session: &model.Session{ID: pair[0]}, DeliveryRate: unknown})
		}
		if pair[1] != "" {
			s.Subscriptions = append(s.Subscriptions, model.Subscription{Holding: &model.Holding{Client: pair[0], Filter: pair[1]}, DeliveryRate: unknown})
		}
	}
	return s
}

func TestWhatEachClientDraws(t *testing.T) {
	meter := rates.NewMeter(10)
	publish(meter, "site/a", 100)
	publish(meter, "site/b", 20)
	meter.Tick(second(0), 10*time.Second)
	for allKnown, idle := range map[bool]string{true: "~0", false: "?"} {
		s := holding("site/#",
			[2]string{"both", "site/#"}, [2]string{"both", "site/a"}, [2]string{"elsewhere", "other/#"}, [2]string{"idle", ""},
			[2]string{"member-1", "$share/g/site/a"}, [2]string{"member-2", "$share/g/site/a"}, [2]string{"wider", "#"})
		Traffic(s, meter, Options{AllSubscriptionsKnown: allKnown})
		var got []string
		for _, c := range s.Clients {
			got = append(got, c.Short())
		}
		require.Equal(t, []string{"~22", "?", idle, "~5", "~5", "≥12"}, got)
		require.Equal(t, "site/#", s.Subscriptions[0].Filter)
	}
}

func TestLongRunsAreJudgedByRecentRates(t *testing.T) {
	meter := rates.NewMeter(10)
	for n := range 20_000 {
		publish(meter, "a", 1+9*(n/19_000))
		meter.Tick(second(n), time.Second)
	}
	for recent, want := range map[bool]float64{false: 1.45, true: 10} {
		s := holding("#", [2]string{"laptop", "#"})
		Traffic(s, meter, Options{Recent: recent})
		require.InDelta(t, want, s.Subscriptions[0].Value(), 1e-9)
		require.InDelta(t, want, s.Clients[0].Value(), 1e-9)
	}
}

func TestCrossCheck(t *testing.T) {
	meter := rates.NewMeter(10)
	c := NewCrossCheck(&meter.Counter)
	c.Start([]string{"site/#"}, second(0))
	c.Published("site/before", 1, second(0))
	for _, name := range []string{"site/hidden", "site/late", "other/a"} {
		c.Published(name, 0, second(5))
	}
	require.Empty(t, c.Gaps(second(5)), "they may be on their way")
	publish(meter, "site/late", 1)
	gaps := c.Gaps(second(10))
	require.Equal(t, []model.Gap{{Source: "probe", Code: model.TopicsWithheld, Affects: model.Traffic, Count: 1, Subject: "site/hidden"}}, gaps)

	meter.Tick(second(10), time.Second)
	require.True(t, rates.Busiest(meter.View(nil).Topics(), 1)[0].QoS.Has(0), "whatever QoS the broker delivers it at")
}

func TestAShortfallThatDropsCanExplainBlamesNoACL(t *testing.T) {
	for name, c := range map[string]struct {
		known []model.Gap
		peak  float64
		want  model.GapCode
	}{
		"drops for others on a calm site": {want: model.TrafficWithheld},
		"log topics were dropped":         {known: []model.Gap{{Code: model.EventsDropped}}, want: model.TrafficShort},
		"the auditor was paused":          {known: []model.Gap{{Code: model.Paused}}, want: model.TrafficShort},
		"drops under load":                {peak: 5000, want: model.TrafficShort},
	} {
		s := holding("#")
		s.Coverage = model.Coverage{TrafficSeen: new(0.66), Dropped: new(int64(40))}
		s.Totals.PeakRate = c.peak
		require.Equal(t, []model.Gap{{Source: "probe", Code: c.want, Affects: model.Traffic, Count: 66}}, Gaps(s, c.known, true), name)
	}
}
