//go:build unix

package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
)

// holderLog is a broker's log in which one client holds some filters.
func holderLog(t *testing.T, id string, filters ...string) string {
	log := "1000000000: mosquitto version 2.0.11 starting\n1000000001: New client connected from 10.0.0.7:1 as " + id + " (p2, c1, k60).\n"
	for _, filter := range filters {
		log += "1000000002: " + id + " 1 " + filter + "\n"
	}
	return bt.WriteFile(t, "m.log", log)
}

func TestNoCommandJoinsAGroupOrQueue(t *testing.T) {
	t.Parallel()
	for _, filter := range []string{"$q/orders/new/+", "$queue/jobs/orders/+", "$oshare/g/orders/+", "$stream/orders", "$q/$later/orders/+"} {
		broker := new(bt.Script)
		address := broker.Start(t)
		log := holderLog(t, "historian-1", filter)
		var running []*process
		for _, args := range [][]string{
			{"audit", address, "-t", filter, "--log", log},
			{"audit", address, "-t", filter, "--client-id", "auditor"},
			{"size", address, filter},
			{"why", address, filter},
			{"why", address, filter + "/a#"},
			{"why", address, "--client", "historian-1", "--log", log},
		} {
			running = append(running, start(t, append(args, "--for", "1s")...))
		}
		for _, p := range running {
			require.NotEqual(t, 2, p.wait(), "%v: %s", p.cmd.Args, &p.stderr)
		}
		sent := broker.Seen().Filters
		require.Contains(t, sent, "#")
		for _, f := range sent {
			require.True(t, f == "$SYS/#" || !strings.HasPrefix(f, "$"), "for %s it sent %s", filter, f)
		}
	}
}

func TestAFilterThatIsNotSentIsUnknown(t *testing.T) {
	t.Parallel()
	address := new(bt.Script).Start(t)
	startWhy(t, address, "$stream/orders", "--for", "1s").requireAnswer(answer{model.Unseen, "unseen", ""})
	o := startAudit(t, address, "-t", "$stream/orders", "--for", "0").outcome()
	require.Contains(t, o.gap(t, "$stream/orders").Detail, "group or queue")
	require.Empty(t, o.Refusals)
}

func TestAQueueOfEverythingIsBroad(t *testing.T) {
	t.Parallel()
	o := startAudit(t, "--log", holderLog(t, "laptop", "$q/#", "$q/orders/new/+")).outcome()
	found := o.findings("broad-filter")
	require.Len(t, found, 1)
	require.Contains(t, found[0], "laptop $q/#")
}
