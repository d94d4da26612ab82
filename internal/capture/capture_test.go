package capture

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/input"
	"mqttaudit/internal/model"
	"mqttaudit/internal/snapshot"
	"mqttaudit/internal/sparkplug"
	bt "mqttaudit/internal/testkit/brokertest"
	"mqttaudit/rates"
)

func analyse(t testing.TB, path string) (*model.Snapshot, error) {
	store, meter := evidence.NewStore(), rates.NewMeter(rates.DefaultMaxTopics)
	c := New(Options{Name: "capture", Store: store, Meter: meter, Sparkplug: new(sparkplug.Tracker)})
	f, err := input.Open(path)
	require.NoError(t, err)
	defer f.Close()
	err = c.Read(t.Context(), f, nil)
	c.Finish()
	c.Report()
	from, through := store.Period()
	return snapshot.Take(store, snapshot.Options{Start: from, Now: through, Meter: meter}), err
}

// The files in testdata are from Mosquitto 2.1.2 on loopback.
func recorded(t *testing.T, name string) *model.Snapshot {
	s, err := analyse(t, "testdata/"+name)
	require.NoError(t, err)
	return s
}

func topics(s *model.Snapshot) map[string]int {
	counts := map[string]int{}
	for _, t := range s.Topics {
		counts[t.Name] = int(t.Messages)
	}
	return counts
}

func held(s *model.Snapshot) (out []string) {
	for _, sub := range s.Subscriptions {
		out = append(out, fmt.Sprint(sub.Client, " ", sub.Filter, " ", sub.QoSLabel()))
	}
	return out
}

func received(s *model.Snapshot) (counts []int) {
	for _, c := range s.Clients {
		counts = append(counts, int(*c.Received))
	}
	return counts
}

func TestBasic(t *testing.T) {
	s := recorded(t, "basic.pcap")
	require.Empty(t, s.Coverage.Gaps)
	require.Equal(t, map[string]int{"site/a/state": 1, "site/a/telemetry/temp": 5, "site/a/alarm": 1, "site/b/debug": 1}, topics(s))
	require.Subset(t, held(s), []string{"historian site/+/telemetry/# 0", "dash-old site/# 1"})
	require.NotContains(t, held(s), "legacy-hmi site/a/alarm 2")
	require.Equal(t, []int{5, 8, 0, 5, 1}, received(s))
	require.Regexp(t, "^auto-", s.Clients[0].ID)
	historian, dash := s.Client("historian"), s.Client("dash-old")
	require.Equal(t, []any{"hist", "3.1.1", "offline"}, []any{historian.User, historian.Protocol, historian.State()})
	require.Equal(t, "3.1", s.Client("legacy-hmi").Protocol)
	require.True(t, dash.Online())
	require.EqualValues(t, 1, dash.RetainedMessages)
	require.True(t, s.Subscriptions[0].Options.RetainAsPublished)
	require.Equal(t, "site/a/+/# at QoS 1, site/a/alarm at QoS 2 and site/b/debug at QoS 0", s.Client("gateway-1").PublishesWords())
	require.Equal(t, s.Client("gateway-1").Publishes, s.Client("gateway-1").Wire.Publishes)
}

func TestRefusals(t *testing.T) {
	for _, name := range []string{"denied-suback.pcap", "denied-suback.pcapng", "denied-suback-sll.pcap", "denied-suback-sll2.pcap"} {
		s := recorded(t, name)
		var refusals []string
		for _, r := range s.Refusals {
			refusals = append(refusals, fmt.Sprintf("%s %s %#x %t", r.Client, r.Filter, byte(*r.Code), r.Stayed))
		}
		require.Equal(t, []string{
			"dash-v311 site/# 0x80 true", "dash-v5 site/# 0x87 true", "mixed-v311 site/b/# 0x80 true", "mixed-v5 # 0x87 true", "mixed-v5 $SYS/# 0x87 true",
		}, refusals, name)
		require.Len(t, s.Ejections, 1)
		require.Equal(t, "wrong-pw", s.Ejections[0].Client)
		for i := range s.Denials {
			require.WithinRange(t, s.Denials[i].At, s.Start, s.End)
			s.Denials[i].At, s.Denials[i].Session = time.Time{}, nil
		}
		require.Equal(t, []model.Denial{{Client: "gateway", Topic: "secret/x", Code: 0x87, Count: 1}, {Client: "wrong-pw", Code: 0x87, Count: 1}}, s.Denials)
		require.Equal(t, []int{0, 0, 0, 1, 1}, received(s))
		text, err := json.Marshal(s)
		require.NoError(t, err)
		require.NotRegexp(t, "example-pw|not-it", string(text))
	}
}

func TestFraming(t *testing.T) {
	for name, want := range map[string]struct {
		topics   map[string]int
		received []int
	}{
		"topic-alias.pcap":   {map[string]int{"line/1/temp": 3, "line/2/temp": 2, "line/3/temp": 2}, []int{0, 7}},
		"large-publish.pcap": {map[string]int{"cam/1/frame": 1, "cam/1/meta0": 1, "cam/1/meta1": 1, "cam/1/meta2": 1}, []int{0, 4}},
		"split-header.pcap":  {map[string]int{"split/t": 1}, []int{0}},
		"ipv6.pcap":          {map[string]int{"v6/temp": 1}, []int{0, 1}},
		"websocket.pcap":     {map[string]int{"site/ws/one": 1, "site/ws/two": 1, "site/ws/three": 1, "site/ws/split": 1}, []int{5, 0}},
	} {
		s := recorded(t, name)
		require.Equal(t, want.topics, topics(s), name)
		require.Equal(t, want.received, received(s), name)
		require.Empty(t, s.Coverage.Gaps, name)
	}
}

func TestMidConnection(t *testing.T) {
	s := recorded(t, "mid-connection.pcap")
	require.Equal(t, map[string]int{"line/2/temp": 2}, topics(s))
	require.EqualValues(t, 5, s.Totals.Messages)
	require.ElementsMatch(t, []int{0, 6, 5}, received(s))
	var granted []string
	for _, sub := range s.Subscriptions {
		if !sub.Inferred {
			granted = append(granted, s.Client(sub.Client).Protocol+" "+sub.Filter+" "+sub.QoSLabel())
		}
	}
	require.ElementsMatch(t, []string{"5 plant/# 1", "3.1.1 plant/+/alarm 1"}, granted)
	require.Contains(t, s.Coverage.Gaps[0].Detail, "6 messages on a topic alias")
}

func TestBrokenFiles(t *testing.T) {
	for _, name := range []string{"denied-suback.pcap", "denied-suback.pcapng"} {
		data, err := os.ReadFile("testdata/" + name)
		require.NoError(t, err)
		s, err := analyse(t, bt.WriteFile(t, name, string(data[:len(data)*3/4+1])))
		require.NoError(t, err)
		require.NotEmpty(t, s.Refusals)
		require.Contains(t, s.Coverage.Gaps[0].Detail, "cut short", name)
	}
	_, err := analyse(t, "capture.go")
	require.ErrorIs(t, err, ErrNoCapture)
}
