package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/size"
	bt "mqttaudit/internal/testkit/brokertest"
)

func sized(p *process) *size.Result {
	r, code := decode[*size.Result](p)
	require.Zero(p.t, code)
	return r
}

func TestSizeCalculated(t *testing.T) {
	t.Parallel()
	calculate := func(consumer string) *size.Estimate {
		return sized(start(t, "size", "--format", "json", "--publishers", "40", "--tags", "60", "--interval", "1s", "--payload", "280",
			"--topic-length", "60", "--qos", "1", "--outage", "20m", "--consumer-rate", consumer)).Estimate
	}
	e := calculate("5000")
	require.Equal(t, []float64{2400, 672_000, 2400 * (3 + 62 + 2 + 1 + 280 + 4), 2_880_000}, []float64{e.Rate, e.PayloadRate, e.WireRate, e.WhatIf.Backlog})
	require.InDelta(t, 1107.7, *e.WhatIf.CatchUp, 0.1)
	slow := calculate("1200").WhatIf
	require.True(t, slow.Never)
	require.Equal(t, 3, *slow.Members)
}

func TestSizeEqualsWhatSubscribersGet(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, bt.LogSubscribes)
	gw := bt.Connect(t, m.Address, "gw")
	for i := range 1500 {
		gw.Retain(fmt.Sprint("site/c/config/", i), "12345")
	}
	gw.Sync()
	filters := []string{"site/#", "site/+/telemetry/#", "+/a/#"}
	p := start(t, append([]string{"size", m.Address, "--format", "json", "--for", "3s", "--retained"}, filters...)...)
	m.AwaitLog(t, " 1 +/a/#", 1)
	var subscribers []*bt.Client
	for i, filter := range filters {
		subscribers = append(subscribers, bt.Connect(t, m.Address, fmt.Sprint("s", i)).Subscribe(filter, 0x21))
	}
	for i := range 100 {
		gw.Publish(fmt.Sprintf("site/%c/telemetry/t%d", 'a'+i%2, i%10), 1, make([]byte, 280))
		gw.Publish(fmt.Sprintf("site/%c/debug", 'a'+i%2), 0, make([]byte, i))
	}

	r := sized(p)
	for i, f := range r.Filters {
		messages, bytes, topics := subscribers[i].Received()
		require.EqualValues(t, messages, *f.Messages, f.Filter)
		require.Len(t, topics, *f.Topics)
		require.InEpsilon(t, bytes+4*int(f.QoSMix.QoS1), *f.WireBytes, 0.001, "with a PUBACK of four bytes each")
	}
	require.Equal(t, size.QoSMix{QoS0: 100, QoS1: 100}, r.Filters[0].QoSMix)
	require.Equal(t, []string{"site/+/telemetry/#"}, r.Filters[0].Narrower)
	require.EqualValues(t, 1500, r.Retained.Messages)
	require.EqualValues(t, 7500, r.Filters[0].Retained.PayloadBytes)
	require.Zero(t, r.Filters[1].Retained.Messages)
}

func TestStoreAndForwardFlush(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, bt.LogSubscribes)
	bt.Connect(t, m.Address, "steady").Repeat(0, "site/gw1/t", "site/gw2/t")
	p := start(t, "size", m.Address, "site/#", "--format", "json", "--for", "10s", "--scale", "40")
	awaitProbe(t, m, "site/#")
	gw, pace := bt.Connect(t, m.Address, "gw"), time.Tick(10*time.Millisecond)
	for range 250 {
		<-pace
	}
	began := time.Now()
	for i := range 6000 {
		if gw.Publish(fmt.Sprint("site/gw7/t", i%30), 0, make([]byte, 100)); i%20 == 0 {
			<-pace
		}
	}
	took := time.Since(began)

	r := sized(p)
	require.Len(t, r.Bursts, 1)
	b := r.Bursts[0]
	require.InDelta(t, 6000, b.Messages, 60)
	require.InDelta(t, took.Seconds(), b.Seconds, 1)
	require.Equal(t, "site/gw7/#", b.Branch)
	require.NotNil(t, b.Recovery)
	require.Equal(t, 40*float64(b.Messages), *r.Scaled.Messages)
}

func TestSizeInTheUI(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t)
	bt.Connect(t, m.Address, "gw").Repeat(1, "site/a/t", "site/a/cmd")
	s := openScreen(t, "watch", m.Address)
	s.await("Topics (2)")
	s.tmux("send-keys", "f", "site/#", "Enter")
	s.await("'site/a/t'", "100% at 1 or higher")
}
