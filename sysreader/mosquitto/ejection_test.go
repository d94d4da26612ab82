package mosquitto_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/snapshot"
	bt "mqttaudit/internal/testkit/brokertest"
	rt "mqttaudit/internal/testkit/readertest"
)

const (
	opened  = "New connection from 10.0.0.7:5000 on port 8883."
	refused = "Client <unknown> disconnected, not authorised."
	tlsEnds = "Client <unknown> disconnected: Protocol error."
)

// at stamps lines with a second.
func at(second int, lines ...string) string {
	stamp := fmt.Sprint(1700000000+second, ": ")
	return stamp + strings.Join(lines, "\n"+stamp)
}

func TestEjections(t *testing.T) {
	const badFilter = "Invalid subscription string from 10.0.0.7, disconnecting."
	const eof = "OpenSSL Error[0]: error:0A000126:SSL routines::unexpected eof while reading"
	for want, scenes := range map[string][][]string{
		"laptop invalid-filter: malformed packet: invalid subscription string": {
			{connectLaptop, badFilter, "Client laptop disconnected due to malformed packet."},
			{connectLaptop, badFilter, "Client laptop [10.0.0.7:5000] disconnected: malformed packet."},
		},
		"laptop bad-packet: protocol error": {
			{badFilter, connectLaptop, "Client laptop disconnected due to protocol error."},
			{connectLaptop, "Client laptop [10.0.0.7:5000] disconnected: protocol error."},
		},
		"laptop oversize: oversize packet": {{connectLaptop, "Client laptop disconnected due to oversize packet."}},
		"laptop timeout: exceeded timeout": {
			{connectLaptop, "Client laptop has exceeded timeout, disconnecting."},
			{connectLaptop, "Client laptop [10.0.0.7:5000] disconnected: exceeded timeout."},
		},
		"laptop login: not authorised": {
			{"Client laptop disconnected, not authorised."},
			{"Client laptop [10.0.0.7:5000] disconnected: not authorised."},
		},
		"10.0.0.7 login: not authorised": {
			{refused},
			{"Client 10.0.0.7 [10.0.0.7:5000] disconnected: not authorised."},
			{"New connection from 10.0.0.8:1 on port 8883.", "New client connected from 10.0.0.8:1 as quick (p2, c1, k60).", refused},
		},
		"fe80::7 login: not authorised": {{"New connection from fe80::7:5000 on port 8883.", refused}},
		"10.0.0.7 tls: tlsv1 alert unknown ca": {
			{"OpenSSL Error[0]: error:0A000418:SSL routines::tlsv1 alert unknown ca", tlsEnds},
			{"Client connection from 10.0.0.7 failed: error:0A000418:SSL routines::tlsv1 alert unknown ca."},
		},
		"10.0.0.7 not-mqtt: protocol error": {{"Client <unknown> disconnected due to protocol error."}},
		"": {
			{"Client <unknown> closed its connection."},
			{"Client <unknown> has exceeded timeout, disconnecting."},
			{eof, tlsEnds},
			{"Client connection from 10.0.0.7 failed: error:0A00009C:SSL routines::http request."},
			{connectLaptop, eof, "Client laptop disconnected: Protocol error."},
			{connectLaptop, "Client laptop [10.0.0.7:5000] disconnected: session taken over."},
			{"Client mqttauditabc disconnected, not authorised."},
		},
	} {
		for _, lines := range scenes {
			var got string
			for _, e := range rt.ReplayText(t, at(0, opened), at(0, lines...)).Ejections {
				got += fmt.Sprintf("%s %s: %s", e.Client, e.Kind, e.Reason)
			}
			require.Equal(t, want, got, lines)
		}
	}
}

func TestNamelessLoginIsLikelyTheLastToLeaveItsAddress(t *testing.T) {
	lines := []string{
		at(0, opened, refused, "New client connected from 10.0.0.7:1 as older (p2, c1, k60).", "Client older disconnected.", connectLaptop),
		at(5000, "Client laptop closed its connection.", "New client connected from 10.0.0.9:1 as other (p2, c1, k60).", "Client other disconnected."),
		at(5005, opened, refused), at(5010, opened, refused), at(5015, opened, refused),
	}
	e := rt.ReplayText(t, lines...).Ejections[0]
	require.Equal(t, "laptop", e.Likely)
	require.Equal(t, 3, e.Count, "the first was in another run")
	require.True(t, e.Repeated())
	require.False(t, rt.ReplayText(t, append(lines, at(5016, opened, connectLaptop))...).Ejections[0].Repeated())
}

func TestDeparturesOutlastClientsWithMadeUpIDs(t *testing.T) {
	lines := []string{
		at(0, connectLaptop, "New client connected from 10.0.0.8:1 as gw (p2, c1, k60).", "Received PUBLISH from gw (d0, q1, r0, m1, 'pv/1', ... (2 bytes))"),
		at(9, "Client gw has exceeded timeout, disconnecting.", "Client laptop disconnected."),
	}
	for i := range 3000 {
		lines = append(lines, at(10+i, fmt.Sprintf("New client connected from 10.0.0.9:1 as auto-%d (p2, c1, k60).", i), fmt.Sprintf("Client auto-%d disconnected.", i)))
	}
	left := rt.ReplayText(t, lines...).Departures
	require.Len(t, left, 1002)
	require.Equal(t, []model.Published{{Branch: "pv/1", QoS: 1, Messages: 1}}, left[0].Publishes)
	require.Equal(t, "Client gw has exceeded timeout, disconnecting.", left[0].Line)
	require.EqualValues(t, 1700000009, left[0].At.Unix())
	require.Equal(t, "laptop", left[1].Client)
}

func TestWhenADenialIsOver(t *testing.T) {
	const publish = " PUBLISH from laptop (d0, q0, r0, m0, 'pv/1', ... (2 bytes))"
	const hour = 3600
	for then, over := range map[string]bool{
		at(hour, opened):                            false,
		at(25*hour, opened):                         true,
		at(1, "Received"+publish):                   true,
		at(2, "Client laptop disconnected."):        false,
		at(hour, "Client laptop disconnected."):     true,
		at(1, "Received"+publish, "Denied"+publish): false,
	} {
		store := evidence.NewStore()
		rt.ReplayInto(t, store, bt.WriteFile(t, "m.log", at(0, connectLaptop, "Denied"+publish)+"\n"+then))
		end, err := strconv.ParseInt(then[:len("1700000000")], 10, 64)
		require.NoError(t, err)
		d := snapshot.Take(store, snapshot.Options{Now: time.Unix(end, 0)}).Denials[0]
		require.Equal(t, over, d.Over, then)
		require.Equal(t, "Denied"+publish, d.Line)
	}
}

func TestTheLatestTroubleIsKeptWhenThereIsTooMuch(t *testing.T) {
	var lines []string
	for i := range 12_000 {
		lines = append(lines, at(i, fmt.Sprintf("Client c%d disconnected, not authorised.", i)))
	}
	s := rt.ReplayText(t, lines...)
	require.LessOrEqual(t, max(len(s.Ejections), len(s.Denials)), 10_000)
	require.Equal(t, "c11999", s.Ejections[0].Client)
}
