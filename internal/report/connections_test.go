package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
)

func connect(s *model.Snapshot, id string, socket model.Socket) *model.Session {
	c := &model.Session{ID: id, Connected: new(true), Socket: &socket}
	s.Clients = append(s.Clients, model.Client{Session: c})
	return c
}

func TestHealthySocketsAreNotListed(t *testing.T) {
	s := plant()
	s.Clients[0].Socket = &model.Socket{SentBytes: 1e9, SentRate: new(5000.0), QueuedBytes: 200, Explained: new(0.99)}
	connect(s, "gw", model.Socket{SentBytes: 1e6, SentRate: new(300.0)})
	connect(s, "idle", model.Socket{SentBytes: 5000, SentRate: new(2.0), Explained: new(0.0)})
	for _, format := range []string{"text", "markdown"} {
		require.NotContains(t, written(t, format, judged(t, s, plantPolicy), Style{Verbose: true}), "look into", format)
	}
}

func TestConnectionsAreRankedByTheirBytes(t *testing.T) {
	s := plant()
	s.Coverage.Subscriptions = model.Visibility{}
	s.Clients[0].Socket = &model.Socket{SentBytes: 1e9, SentRate: new(5000.0), Explained: new(0.6)}
	connect(s, "a-panel", model.Socket{SentBytes: 1e6, SentRate: new(300.0)})
	connect(s, "laptop", model.Socket{SentBytes: 4e9, SentRate: new(9000.0)})
	connect(s, "stalled", model.Socket{SentBytes: 3e6, SentRate: new(0.0), QueuedBytes: 2e6, BacklogSeconds: 40})
	connect(s, "gw", model.Socket{SentRate: new(300.0), Explained: new(1.0)}).Publishes = []model.Published{{Branch: "site/a/#", Inferred: true}}
	r := judged(t, s, plantPolicy)
	require.Contains(t, written(t, "text", r, Style{Verbose: true}), `
Connections to look into
  sent now  in all  client
     0 B/s    3 MB  stalled      no filter known, 2 MB backlog for 40s
    9 kB/s    4 GB  laptop       no filter known
    5 kB/s    1 GB  historian-1  40% of its bytes unexplained
   300 B/s    1 MB  a-panel      no filter known

`)
	require.Regexp(t, "(?s)Connections to look into.*`laptop` . 9 kB/s.*Known publishers.*`gw`.*inferred from byte counts", written(t, "markdown", r, Style{}))
}

func TestVeryLongIDsAreCutInText(t *testing.T) {
	s := plant()
	long := strings.Repeat("ü x", 5000)
	subscribe(s, long, "#")
	subscribe(s, long+"-2", "#")
	r := judged(t, s, plantPolicy)
	text := written(t, "text", r, Style{Verbose: true})
	require.Less(t, len(text), 10_000)
	require.Regexp(t, "…[ü x]+-2 has held #", text)
	require.Contains(t, written(t, "json", r, Style{}), long+"-2")
}

func TestAnEarlierResultNamesItsPublishers(t *testing.T) {
	r, err := model.Load(strings.NewReader(`{"schema": 1, "checks": [], "clients": [{"id": "gw", "wire": {"publishes": [{"branch": "a/#", "qos": 1}]}}]}`))
	require.NoError(t, err)
	require.Contains(t, written(t, "text", r, Style{Verbose: true}), "a/# at QoS 1")
}
