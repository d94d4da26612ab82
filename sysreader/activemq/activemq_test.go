package activemq_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/evidence"
	rt "mqttaudit/internal/testkit/readertest"
	"mqttaudit/internal/wire"
	"mqttaudit/rates"
	"mqttaudit/sysreader"
)

// The files in testdata are from ActiveMQ Classic 5.17.2.

func TestRefusalLog(t *testing.T) {
	const path = "testdata/denied-subscribe.log"
	rt.RequireRefusalLog(t, "activemq", path, "127.0.0.1:54382|$SYS/#", "127.0.0.1:54382|secret/#", "127.0.0.1:56388|secret/#")
	require.Equal(t, "hmi", rt.Replay(t, path).Refusals[2].User)
}

func TestAdvisoriesNameTheBrokerAndAreNoTraffic(t *testing.T) {
	var own sysreader.Housekeeping
	meter := rates.NewMeter(10)
	meter.Counter.Ignore = own.Has
	for _, line := range append(rt.Lines(t, "testdata/advisory.txt"), "site/a len=1") {
		name, _, _ := strings.Cut(line, " ")
		meter.Counter.Add([]wire.Publish{{Topic: []byte(name)}}, false)
	}
	require.Equal(t, 1, meter.Counter.Topics())

	store := evidence.NewStore()
	own.Identify(store)
	require.Equal(t, "activemq", store.Product())
	require.True(t, sysreader.IgnoresShare(store.Product()))

	store.Identify(evidence.Product{Name: "bridged"})
	own.Identify(store)
	require.Equal(t, "bridged", store.Product())
}
