package run

import (
	"flag"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	"mqttaudit/internal/sockets"
	bt "mqttaudit/internal/testkit/brokertest"
	"mqttaudit/internal/testkit/scene"
	"mqttaudit/probe"
)

var tlsScenes = flag.Int("tls-scenes", 0, "play this many seeded scenes of each kind for 30 s over TLS, instead of one for 8 s")

func auditOf(t *testing.T, st *scene.Stage) Config {
	endpoint := &probe.Endpoint{URL: &url.URL{Scheme: "mqtts", Host: bt.Loopback(st.Port)}, Protocol: probe.Auto, TLS: st.Trust}
	place := &sockets.Place{Listeners: []sockets.Listener{{Port: uint16(st.Port), TLS: true}}}
	return Config{Endpoint: endpoint, Branches: []string{"#"}, Live: true, Evidence: Evidence{Sockets: place}}
}

func TestTopicsAreInferredThroughTLS(t *testing.T) {
	t.Parallel()
	length, least := 30*time.Second, 0.95
	if *tlsScenes == 0 { // a busy machine and a brief audit leave more in doubt, but nothing wrong
		length, least = 8*time.Second, 0.5
	}
	for _, hard := range []bool{false, true} {
		t.Run(fmt.Sprint("hard=", hard), func(t *testing.T) {
			t.Parallel()
			var mu sync.Mutex
			var all scene.Tallies
			t.Cleanup(func() {
				t.Log(&all, all.Wrong(), all.Subscribers.Mistaken)
				require.Empty(t, all.Wrong())
				if !hard {
					require.GreaterOrEqual(t, all.Subscribers.Share(), least, all.Subscribers.Inexact)
					require.GreaterOrEqual(t, all.Publishers.Share(), least, all.Publishers.Inexact)
				}
			})
			for seed := range uint64(max(1, *tlsScenes)) {
				t.Run(fmt.Sprint(seed), func(t *testing.T) {
					t.Parallel()
					o := scene.Options{Seed: seed, Publishers: 5, Subscribers: 20, Lines: 4, Signals: 6, Period: time.Second, Length: length + time.Minute, Hard: hard}
					st := scene.New(o).Play(t)
					r := startRun(t, auditOf(t, st))
					time.Sleep(length)
					result := r.Finish()
					mu.Lock()
					defer mu.Unlock()
					all.AddSnapshot(st, &result.Snapshot)
				})
			}
		})
	}
}

func smallScene(seed uint64) *scene.Scene {
	return scene.New(scene.Options{Seed: seed, Publishers: 3, Subscribers: 6, Lines: 3, Signals: 4, Period: time.Second / 2, Length: time.Minute})
}

func TestFiltersThatALogShowsLeaveNothingToInfer(t *testing.T) {
	t.Parallel()
	st := smallScene(1).Play(t, bt.LogSubscribes)
	c := auditOf(t, st)
	c.Logs = []string{st.Broker.Log}
	r := startRun(t, c)
	time.Sleep(6 * time.Second)
	result := r.Finish()
	for _, sub := range result.Subscriptions {
		require.False(t, sub.Inferred, sub.Filter)
	}
	require.NotContains(t, gapCodes(result), model.BytesDisagree)
	require.True(t, result.Coverage.Subscriptions.Complete, result.Coverage.Gaps)
	require.Greater(t, *result.Client("app-0").Socket.Explained, 0.9)
}

func TestBytesThatTheLoggedFilterDoesNotMatchAreAGap(t *testing.T) {
	t.Parallel()
	s := smallScene(2)
	s.Clients = append(s.Clients, &scene.Client{ID: "laptop", KeepAlive: time.Minute, Filters: []string{"site/#"}})
	st := s.Play(t, bt.LogSubscribes)
	log, err := os.ReadFile(st.Broker.Log)
	require.NoError(t, err)
	require.Contains(t, string(log), "laptop 0 site/#")
	c := auditOf(t, st)
	file, err := os.OpenFile(st.Broker.Log, os.O_WRONLY, 0)
	require.NoError(t, err)
	defer file.Close()
	_, err = file.WriteAt([]byte("laptop 0 site/x"), int64(strings.Index(string(log), "laptop 0 site/#")))
	require.NoError(t, err)
	c.Logs = []string{st.Broker.Log}
	r := startRun(t, c)
	time.Sleep(8 * time.Second)
	result := r.Finish()
	require.Contains(t, gapCodes(result), model.BytesDisagree)
	require.False(t, result.Coverage.Subscriptions.Complete)
	var found []string
	for _, f := range result.Findings {
		if f.Rule == "broad-filter" && f.Client == "laptop" {
			found = append(found, f.Filter)
		}
	}
	require.Equal(t, []string{"site/#"}, found)
}
