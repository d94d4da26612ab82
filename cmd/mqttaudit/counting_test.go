package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
	"mqttaudit/internal/topic"
)

// awaitProbe waits until the broker has logged the last of the auditor's subscribes.
func awaitProbe(t *testing.T, m *bt.Mosquitto, lastFilter string) {
	m.AwaitLog(t, " "+lastFilter+"\n", 1)
}

func TestEachLiveMessageCountsOnce(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{
		"5": {"--protocol", "5"}, "3.1.1": {"--protocol", "3.1.1"},
		"one connection, 5": {"--client-id", "audit1"}, "one connection, 3.1.1": {"--client-id", "audit1", "--protocol", "3.1.1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := bt.StartMosquitto(t, bt.LogSubscribes)
			gw := bt.Connect(t, m.Address, "gw")
			gw.Retain("a/b/x", "old")
			gw.Sync()
			p := startAudit(t, append(flags, m.Address, "--for", "3s", "-t", "a/b/c", "-t", "a/+/x", "-t", "a/b/#", "-t", "+/b/x", "-t", "z,z")...)
			awaitProbe(t, m, "z,z")
			for _, name := range []string{"a/b/x", "a/b/c", "a/c/x", "q/b/x", "z,z", "a/c/outside"} {
				gw.Publish(name, 1, []byte("12345"))
			}
			gw.Retain("a/b/live", "12345")

			o := p.outcome()
			require.EqualValues(t, 6, o.Totals.Messages)
			require.EqualValues(t, 30, o.Totals.PayloadBytes)
			require.Equal(t, 6, o.Totals.Topics)
		})
	}
}

func TestRefusedBranchDoesNotSilenceANarrowerOne(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, bt.DynamicSecurity(t, "site/a/#"))
	bt.Connect(t, m.Address, "gw").Repeat(0, "site/a/t", "site/b/t")
	o := startAudit(t, m.Address, "--for", "1s", "-t", "site/a/#", "-t", "site/#").outcome()
	require.Equal(t, 1, o.Totals.Topics)
	require.ElementsMatch(t, []string{"warning suback-rejected self site/#", "info suback-rejected self $SYS/#"}, o.findings())
	require.Contains(t, o.Findings[0].Message, "0x87 not authorized")
}

func TestFloodLosesNothing(t *testing.T) {
	const publishers, each = 4, 25_000
	for _, protocol := range []string{"5", "3.1.1"} {
		m := bt.StartMosquitto(t, bt.LogTopics, "set_tcp_nodelay true")
		p := startAudit(t, m.Address, "--protocol", protocol, "-t", "site/#")
		awaitProbe(t, m, "site/#")
		bt.Connect(t, m.Address, "historian").Subscribe("site/#", 1)
		var wg sync.WaitGroup
		for n := range publishers {
			c := bt.ConnectAs(t, m.Address, bt.Login{ID: fmt.Sprint("gw-", n), V311: true})
			wg.Go(func() {
				for i := range each {
					if c.Publish(fmt.Sprintf("site/%d/%d", n, i%600), 1, make([]byte, 280)); i%20 == 19 {
						c.Sync()
					}
				}
			})
		}
		wg.Wait()
		o := p.interrupt().outcome()
		require.EqualValues(t, publishers*each, o.Totals.Messages, protocol)
		require.Equal(t, 2400, o.Totals.Topics)
		require.True(t, slices.ContainsFunc(o.Coverage.Gaps, func(g model.Gap) bool { return g.Kind == model.GapInterrupted }))
	}
}

func TestMatchingAgreesWithMosquitto(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t)
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(levels ...string) string {
		parts := make([]string, 1+random.IntN(4))
		for i := range parts {
			parts[i] = levels[random.IntN(len(levels))]
		}
		return strings.Join(parts, "/")
	}
	subscribers := map[string]*bt.Client{}
	for len(subscribers) < 80 {
		filter := draw("a", "b", "", "+", "+", "$x") + []string{"", "/#"}[random.IntN(2)]
		if filter != "" && subscribers[filter] == nil {
			subscribers[filter] = bt.Connect(t, m.Address, fmt.Sprint("s", len(subscribers))).Subscribe(filter, 0)
		}
	}
	gw := bt.Connect(t, m.Address, "gw")
	var names []string
	for range 400 {
		if name := draw("a", "b", "", "$x"); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
			gw.Publish(name, 0, nil)
		}
	}
	gw.Sync()
	for filter, c := range subscribers {
		c.Sync()
		_, _, got := c.Received()
		require.ElementsMatch(t, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !topic.Match(filter, name) }), got, filter)
	}
}
