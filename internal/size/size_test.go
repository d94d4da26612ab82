package size

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/wire"
	"mqttaudit/rates"
)

// stream is a topic's messages, each with 10 bytes of payload in a packet of 40.
type stream struct {
	topic    string
	messages int
	qos      byte
	sampled  bool
}

func tenSecondsOf(streams ...stream) *rates.Meter {
	m := rates.NewMeter(100)
	for _, s := range streams {
		for range s.messages {
			m.Counter.Add([]wire.Publish{{Topic: []byte(s.topic), PayloadLen: 10, Size: 40, QoS: s.qos}}, s.sampled)
		}
	}
	m.Tick(time.Unix(1e9, 0), 10*time.Second)
	return m
}

// plant has 200 messages under one measured branch.
func plant(branch string) Traffic {
	live := tenSecondsOf(
		stream{"site/a/telemetry/flow", 60, 0, true},
		stream{"site/a/telemetry/level", 40, 1, true},
		stream{"site/b/telemetry/flow", 30, 2, true},
		stream{"site/b/telemetry/level", 20, 0, false},
		stream{"site/a/debug/trace", 30, 0, true},
		stream{"site/b/debug/trace", 20, 0, true},
	)
	snapshot := &model.Snapshot{Totals: live.Totals(), Branches: []model.Branch{{Filter: branch, Measured: true}}}
	return Traffic{Snapshot: snapshot, Live: live, Policy: policy.New()}
}

func measureOne(t Traffic, filter string, o Options) Filter {
	return Measure(t, []string{filter}, o).Filters[0]
}

func TestMeasureSizesEachFilterOnItsOwn(t *testing.T) {
	traffic := plant("#")
	traffic.Retained = tenSecondsOf(stream{topic: "site/b/state", messages: 3})
	r := Measure(traffic, []string{"site/#", "$share/g/site/a/telemetry/#", "office/#"}, Options{})
	all := r.Filters[0]
	shared := r.Filters[1]
	quiet := r.Filters[2]

	require.Equal(t, 6, *all.Topics)
	require.Equal(t, 20.0, *all.Rate)
	require.EqualValues(t, 2000, *all.PayloadBytes)
	require.Equal(t, QoSMix{QoS0: 110, QoS1: 40, QoS2: 30, Unknown: 20}, all.QoSMix)
	require.Equal(t, "site/a/#", all.Busiest[0].Filter)
	require.Equal(t, []string{"site/+/telemetry/+"}, all.Narrower)
	require.EqualValues(t, 50, all.Avoided)
	require.EqualValues(t, 3, all.Retained.Messages)

	require.EqualValues(t, 100, *shared.Messages)
	require.Empty(t, shared.Narrower)
	require.Zero(t, shared.Retained.Messages)

	require.Equal(t, model.Measured, quiet.Basis)
	require.Zero(t, *quiet.Messages)
}

func TestFiguresAddUpWhenTheMeterIsAheadOfTheSnapshot(t *testing.T) {
	traffic := plant("#")
	traffic.Live.Counter.Add([]wire.Publish{{Topic: []byte("site/new")}}, true)
	traffic.Live.Tick(time.Unix(1e9+1, 0), time.Second)
	f := measureOne(traffic, "#", Options{})
	require.Equal(t, *f.Messages, f.QoSMix.QoS0+f.QoSMix.QoS1+f.QoSMix.QoS2+f.QoSMix.Unknown)
	require.Equal(t, 1.0, *f.Share)
}

func TestUnmeasuredIsNotZero(t *testing.T) {
	outside := measureOne(plant("site/#"), "office/#", Options{})
	require.Equal(t, model.Unknown, outside.Basis)
	require.Nil(t, outside.Rate)
	require.Nil(t, outside.Messages)
	require.Equal(t, model.AtLeast, measureOne(plant("site/#"), "#", Options{}).Basis)
}

func TestWireBytesFollowTheLowerQoS(t *testing.T) {
	for name, c := range map[string]struct {
		qos       int
		packetIDs bool
		want      uint64
	}{
		"QoS 0":                          {0, false, 8000},
		"QoS 1":                          {1, false, 8000 + 70*(2+4)},
		"QoS 2":                          {2, false, 8000 + 40*(2+4) + 30*(2+12)},
		"QoS 0, counted with packet IDs": {0, true, 8000 - 70*2},
		"QoS 1, counted with packet IDs": {1, true, 8000 + 70*4},
	} {
		traffic := plant("#")
		traffic.WithPacketIDs = c.packetIDs
		require.Equal(t, c.want, *measureOne(traffic, "site/#", Options{QoS: c.qos}).WireBytes, name)
	}
}

func TestShareIsOfTheWholeBroker(t *testing.T) {
	for name, c := range map[string]struct {
		branch     string
		seen, want *float64
	}{
		"everything measured":           {"#", nil, new(0.5)},
		"counts that nearly agree":      {"#", new(0.9), new(0.5)},
		"half withheld":                 {"#", new(0.5), new(0.25)},
		"a branch of a known share":     {"site/#", new(0.9), new(0.45)},
		"a branch of an unknown broker": {"site/#", nil, nil},
	} {
		traffic := plant(c.branch)
		traffic.Coverage.TrafficSeen = c.seen
		require.Equal(t, c.want, measureOne(traffic, "site/a/telemetry/#", Options{}).Share, name)
	}
}

func TestCalculateAgreesWithEncodedPackets(t *testing.T) {
	for payload := 0; payload < 17_000; payload++ { // across two steps of the length field
		d := Description{Publishers: 4, Tags: 5, IntervalSeconds: 2, Payload: payload, TopicLength: 30}
		v5 := len(wire.Append(nil, 0x32, make([]byte, 2+30+2+1+payload)))
		require.Equal(t, float64(10*(v5+4)), Calculate(d, Options{QoS: 1}).Estimate.WireRate)
		d.V311 = true
		v311 := len(wire.Append(nil, 0x30, make([]byte, 2+30+payload)))
		want := &Estimate{Topics: 20, Rate: 10, PayloadRate: float64(10 * payload), WireRate: float64(10 * v311)}
		require.Equal(t, want, Calculate(d, Options{}).Estimate)
	}
}

func TestWhatIf(t *testing.T) {
	require.Nil(t, Scenario{}.whatIf(100))
	for name, want := range map[string]WhatIf{
		"an outage alone":       {Scenario: Scenario{60, 0}, Backlog: 6000},
		"a fast consumer":       {Scenario: Scenario{60, 400}, Backlog: 6000, CatchUp: new(20.0), Members: new(1)},
		"one that is just even": {Scenario: Scenario{60, 100}, Backlog: 6000, Never: true, Members: new(2)},
		"a slow one":            {Scenario: Scenario{60, 30}, Backlog: 6000, Never: true, Members: new(4)},
	} {
		require.Equal(t, &want, want.whatIf(100), name)
	}
}

func TestScale(t *testing.T) {
	o := Options{Scale: 10, Scenario: Scenario{ConsumerRate: 110}}
	s := &model.Snapshot{Totals: rates.Totals{Seconds: 100, Load: rates.Load{Rate: 15}}}
	require.Nil(t, scale(s, Options{}))
	require.Equal(t, &Scaled{Scale: 10}, scale(s, o), "nothing to multiply")

	s.Sparkplug = &model.Sparkplug{Nodes: make([]model.EdgeNode, 2), Rebirth: &model.Rebirth{Messages: 38, PayloadBytes: 400}}
	require.Equal(t, &Scaled{Scale: 10, From: "an edge node's births", Messages: new(190.0), PayloadBytes: new(2000.0), Drain: new(2.0)}, scale(s, o))

	s.Bursts = []rates.Burst{{Messages: 60, Branch: "small/#"}, {Messages: 500, PayloadBytes: 900, PeakRate: 260, Branch: "gw/#"}}
	require.Equal(t, &Scaled{
		Scale: 10, From: "the burst on gw/#", Messages: new(5000.0), PayloadBytes: new(9000.0), PeakRate: new(2510.0), Drain: new(50.0),
	}, scale(s, o))
}
