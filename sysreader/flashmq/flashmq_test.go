package flashmq_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	rt "mqttaudit/internal/testkit/readertest"
	"mqttaudit/sysreader/broker"
	"mqttaudit/sysreader/flashmq"
)

// The files in testdata are from FlashMQ 1.26.2.
const recording = "testdata/denied-subscribe.log"

func TestRecordedLog(t *testing.T) {
	s := rt.Replay(t, recording)
	require.Equal(t, "flashmq 1.26.2", s.Broker.Product+" "+s.Broker.Version)
	require.Equal(t, []string{
		"historian-1|site/a/+/telemetry/#|0", "hmi-2|secret/#|1", "hmi-2|site/a/line1/status|1", "laptop-commissioning|site/#|0",
		"offline-logger|site/a/line1/#|1", "worker-1|$share/g/site/a/+/telemetry/#|1",
	}, rt.SortedHeld(s))
	require.Equal(t, []string{
		"historian-1 online", "hmi-2 online", "laptop-commissioning online", "offline-logger offline", "plc-1 online", "worker-1 online",
	}, rt.States(s))
	require.True(t, s.Client("offline-logger").Dropping)
	require.Equal(t, "plant 127.0.0.1", s.Client("plc-1").User+" "+s.Client("plc-1").Address)

	require.Equal(t, []string{"refused-1|site/#"}, rt.Refusals(s))
	require.Equal(t, 1, s.Refusals[0].Count)
	require.False(t, s.Refusals[0].Granted || s.Refusals[0].Stayed)

	require.Len(t, s.Ejections, 1)
	e := s.Ejections[0]
	require.Equal(t, []string{"badpw", "login", "127.0.0.1"}, []string{e.Client, string(e.Kind), e.Address})
}

func TestTheOldConnectionsEndLeavesTheNewOne(t *testing.T) {
	lines := rt.Lines(t, recording)
	from := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "Disconnecting existing") })
	for _, part := range [][]string{lines[:from+3], lines[from : from+3]} {
		twin := rt.ReplayText(t, part...).Client("twin")
		require.True(t, twin.Online())
		require.Equal(t, 1, twin.Takeovers)
	}
}

const (
	stamp = "[2027-01-02 11:24:00.219] [NOTICE] [T 0] "
	hmi   = "[ClientID='hmi', username='u', fd=9, keepalive=60s, transport='TCP/Non-SSL', address='::1', prot=3.1.1, clean=0]"
	says  = stamp + "Client '" + hmi + "' "
	login = says + "logged in successfully"
)

func asks(filter string) string {
	return says + "subscribing to '" + filter + "' with QoS 1, no_local=0, retain_as_published=0."
}

func TestLines(t *testing.T) {
	denied := says + "subscribe to 'a/#' denied or failed."
	tooBroad := stamp + "Wildcard subscription too broad. Denying subscription. Topic: 'a/#'. Client: " + hmi
	for name, c := range map[string]struct{ lines, held, refused []string }{
		"a refused group":        {lines: []string{asks("$share/g/a/#"), tooBroad, denied}, refused: []string{"hmi|$share/g/a/#"}},
		"a refusal ends nothing": {[]string{asks("a/#"), asks("a/#"), denied}, []string{"hmi|a/#|1"}, []string{"hmi|a/#"}},
		"default logging":        {lines: []string{tooBroad}, refused: []string{"hmi|a/#"}},
		"an invalid filter":      {lines: []string{asks("a#")}},
		"an unsubscribe":         {lines: []string{asks("it's"), says + "unsubscribed from 'it's'"}},
		"an older version": {
			lines: []string{"[2023-01-02 11:24:00] [SUBSCRIBE] Client '" + hmi + "' subscribed to 'a' QoS 2"}, held: []string{"hmi|a|2"},
		},
		"a bad password with its ID": {
			lines: []string{asks("a"), stamp + "Removing client '" + hmi + "'. Reason(s): Access denied"}, held: []string{"hmi|a|1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := rt.ReplayText(t, append([]string{login}, c.lines...)...)
			require.Equal(t, c.held, rt.Held(s))
			require.Equal(t, c.refused, rt.Refusals(s))
			require.Equal(t, []string{"hmi online"}, rt.States(s))
		})
	}
}

func TestWhatCannotBeReadIsAGap(t *testing.T) {
	for line, want := range map[string]model.GapCode{
		strings.Replace(login, "hmi", strings.Repeat("x", 500), 1)[:511]:        model.LineDamaged,
		(says + "unsubscribed from '" + strings.Repeat("x", 500))[:511]:         model.LineDamaged,
		strings.Replace(login, "'hmi'", "'a', username='b'", 1):                 model.LineDamaged,
		strings.Replace(login, "[ClientID='hmi", "[LocalBridge ClientID='b", 1): model.SourceOmits,
	} {
		s := rt.ReplayText(t, login, line)
		require.Contains(t, rt.GapCodes(s), want, line)
		require.Len(t, s.Clients, 1)
	}
}

func TestOnlyTheSessionsAreCounted(t *testing.T) {
	sys := rt.Listening()
	for i, line := range rt.Lines(t, "testdata/sys.txt") {
		name, value := line[:strings.LastIndex(line, " ")], line[strings.LastIndex(line, " ")+1:]
		if i < 28 {
			sys.Retain(name, value)
		} else {
			sys.Publish(name, value)
		}
	}
	s := rt.SnapshotNow(sys.Store)
	require.Equal(t, "flashmq", s.Broker.Product)
	require.Equal(t, map[model.Stat]int64{model.StatSessions: 7}, s.Broker.Counters)
	require.False(t, s.Coverage.Drops.Complete)
	require.Nil(t, s.Coverage.Dropped)
}

func FuzzLog(f *testing.F) {
	f.Add(login + "\n" + asks("$share/g/a") + "\n" + says + "subscribe to 'a' denied or failed.")
	for part := range slices.Chunk(rt.Lines(f, recording), 6) {
		f.Add(strings.Join(part, "\n"))
	}
	f.Fuzz(func(t *testing.T, text string) {
		store := evidence.NewStore()
		read := flashmq.Product.Log(store.Source("log", evidence.Stream))
		for line := range strings.SplitSeq(text, "\n") {
			read(broker.LogLine{Text: line, Time: func(own time.Time) (time.Time, bool) { return own, true }})
		}
		rt.RequireSane(t, rt.SnapshotNow(store))
	})
}
