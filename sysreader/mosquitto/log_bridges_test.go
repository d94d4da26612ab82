package mosquitto_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	rt "mqttaudit/internal/testkit/readertest"
)

func bridgeStates(s *model.Snapshot) (list []string) {
	for _, b := range s.Bridges {
		state := "unknown"
		if b.Up != nil {
			state = fmt.Sprint(*b.Up)
		}
		list = append(list, b.Name+" "+state)
	}
	return list
}

const (
	brokerStarts = "mosquitto version 2.0.11 starting"
	dialFails    = "Error creating bridge: Broken pipe."
	edgeJoins    = "New bridge connected from 10.0.0.2:5000 as edge (p2, c1, k60)."
)

func dials(name string) string { return "Connecting bridge (step 2) " + name + " (hub:1883)" }

var bridgeLogs = map[string]struct{ lines, want []string }{
	"every attempt fails":        {[]string{dials("a"), dials("b"), dialFails, dialFails}, []string{"a false", "b false"}},
	"one of two fails":           {[]string{dials("a"), dials("b"), dialFails}, []string{"a unknown", "b unknown"}},
	"with no steps, the latest":  {[]string{"Connecting bridge a (hub:1883)", "Connecting bridge b (::1:1883)", dialFails}, []string{"a unknown", "b false"}},
	"it is closed":               {[]string{dials("a"), "Client local.gw.a closed its connection."}, []string{"a false"}},
	"it tries again":             {[]string{dials("a"), "Client local.gw.a closed its connection.", dials("a")}, []string{"a unknown"}},
	"it is gone after a restart": {[]string{dials("a"), dialFails, brokerStarts}, nil},
	"a client with such an ID":   {[]string{"Client local.printer closed its connection."}, nil},
	"one comes in":               {[]string{edgeJoins}, []string{"edge true"}},
	"and leaves":                 {[]string{edgeJoins, "Client edge has exceeded timeout, disconnecting."}, []string{"edge false"}},
	"and misses a restart":       {[]string{edgeJoins, brokerStarts}, []string{"edge false"}},
}

func replayBridges(t *testing.T, lines []string) *model.Snapshot {
	stamped := []string{"1798000000: " + brokerStarts}
	for _, line := range lines {
		stamped = append(stamped, "1798000001: "+line)
	}
	return rt.ReplayText(t, stamped...)
}

func TestBridgesInTheLog(t *testing.T) {
	for name, c := range bridgeLogs {
		t.Run(name, func(t *testing.T) { require.Equal(t, c.want, bridgeStates(replayBridges(t, c.lines))) })
	}
}

func FuzzBridgeLines(f *testing.F) {
	for _, c := range bridgeLogs {
		f.Add(strings.Join(c.lines, "\n"))
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, b := range replayBridges(t, strings.Split(text, "\n")).Bridges {
			require.Contains(t, text, b.Client)
			require.False(t, b.Outgoing && b.Up != nil && *b.Up, "a copy of a log never shows an attempt to have worked")
		}
	})
}

func TestTheStateTopicAgainstTheLogTopics(t *testing.T) {
	sys := rt.Listening()
	sys.Retain("$SYS/broker/version", "mosquitto version 2.0.11")
	sys.Retain("$SYS/broker/connection/chosen/state", "0")
	sys.Retain("$SYS/broker/connection/junk/state", "hello")
	s := rt.SnapshotNow(sys.Store)
	require.Equal(t, []string{"chosen false"}, bridgeStates(s))
	require.True(t, s.Bridges[0].Unconfirmed)

	sys.Publish("$SYS/broker/log/N", "1798000000: "+dials("cloud"))
	sys.Publish("$SYS/broker/log/N", "1798000000: Client local.chosen closed its connection.")
	s = rt.SnapshotNow(sys.Store)
	require.Equal(t, []string{"cloud false"}, bridgeStates(s), "its name and its ID are one bridge")
	require.False(t, s.Bridges[0].Unconfirmed)
}
