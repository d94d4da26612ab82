package vernemq_test

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	rt "mqttaudit/internal/testkit/readertest"
	"mqttaudit/sysreader"
	"mqttaudit/sysreader/vernemq"
)

// The files in testdata are from VerneMQ 2.1.2.
const (
	clientsQuery = "/api/v1/session/show?--client_id&--is_plugin"
	filtersQuery = "/api/v1/session/show?--client_id&--topic"
)

func fakeAPI(t testing.TB) rt.FakeAPI {
	return rt.FakeAPI{
		"/api/v1/session/show?--client_id&--limit": rt.Sample(t, "testdata/api-clients.json"),
		clientsQuery: rt.Sample(t, "testdata/api-clients.json"),
		filtersQuery: rt.Sample(t, "testdata/api-subscriptions.json"),
	}
}

func TestAPI(t *testing.T) { rt.CheckAPI(t, "vernemq", "/api/v1", fakeAPI(t)) }

func FuzzAPI(f *testing.F) { rt.FuzzAPI(f, fakeAPI(f)) }

func TestCredentials(t *testing.T) {
	rt.RequireAuthorization(t, fakeAPI(t), sysreader.APIOptions{Password: "a"}, "Basic YTo=")
}

func TestEmptyListingIsNoEvidence(t *testing.T) {
	rt.RequireNoEvidence(t, rt.FakeAPI{"/api/v1/session/": `{"type":"table","table":[]}`})
}

func TestVerneMQListing(t *testing.T) {
	fake := fakeAPI(t)
	s := rt.Polled(t, fake)
	require.Equal(t, []string{
		"historian-1|site/a/+/telemetry/#|0", "hmi-2|site/a/line1/status|1", "laptop-commissioning|site/#|0",
		"offline-logger|site/a/line1/#|1", "worker-1|$share/g/site/a/+/telemetry/#|1",
	}, rt.SortedHeld(s))
	require.Len(t, s.Clients, 6)
	require.True(t, s.Client("offline-logger").Offline())
	require.EqualValues(t, 1, *s.Client("offline-logger").Queued)
	require.True(t, s.Coverage.Subscriptions.Complete)

	fake[clientsQuery] = `{"type":"table","table":[{"client_id":"historian-1","is_plugin":true}]}`
	require.Nil(t, rt.Polled(t, fake).Client("historian-1"))

	fake[filtersQuery] = `{"table":[{}` + strings.Repeat(",{}", vernemq.MaxRows-1) + "]}"
	require.False(t, rt.Polled(t, fake).Coverage.Subscriptions.Complete)
}

func TestVerneMQCountsRefusalsOfAllNodes(t *testing.T) {
	sys := rt.Listening()
	sys.Publish("$SYS/VerneMQ@a/mqtt/subscribe/auth/error", "1")
	sys.Publish("$SYS/VerneMQ@a/mqtt/subscribe/auth/error", "2")
	sys.Publish("$SYS/VerneMQ@b/mqtt/subscribe/error", "3")
	require.EqualValues(t, 5, rt.SnapshotNow(sys.Store).Broker.Counters[model.StatRefusals])
}

func TestAFailedQueryIsNoAllClearAndEndsNothing(t *testing.T) {
	for _, query := range []string{clientsQuery, filtersQuery} {
		synctest.Test(t, func(t *testing.T) {
			fake := fakeAPI(t)
			a := rt.APIOn(t, fake, sysreader.APIOptions{})
			require.NoError(t, a.Load(t.Context()))
			fake[query] = rt.Sample(t, "testdata/api-query-failed.json")
			for range 3 {
				time.Sleep(time.Second)
				require.NoError(t, a.Load(t.Context()))
			}
			s := rt.SnapshotNow(a.Store)
			require.False(t, s.Coverage.Clients.Complete || s.Coverage.Subscriptions.Complete)
			require.Len(t, s.Clients, 6)
			require.Len(t, s.Subscriptions, 5)
		})
	}
}

// VerneMQ takes any path below its root for a command, and logs an unknown one as an error, whatever the key.
func TestRecognitionSendsNoUnknownCommand(t *testing.T) {
	for _, url := range []string{"http://127.0.0.1", "http://127.0.0.1/api/v1"} {
		for _, key := range []string{"right", "wrong"} {
			server := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				command, isCommand := strings.CutPrefix(r.URL.Path, "/api/v1/")
				require.True(t, !isCommand || command == "session/show", r.URL.Path)
				if user, _, _ := r.BasicAuth(); isCommand && user != "right" {
					w.Header().Set("WWW-Authenticate", `Authorization realm="VerneMQ"`)
					w.WriteHeader(http.StatusUnauthorized)
					return
				}
				fakeAPI(t).ServeHTTP(w, r)
			})
			err := rt.APIOn(t, server, sysreader.APIOptions{URL: url, Password: key}).Load(t.Context())
			if key == "right" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, "lack the right. VerneMQ takes an API key")
			}
		}
	}
}

func TestDropsAreCountedFromTheSecondRound(t *testing.T) {
	sys := rt.Listening()
	for _, line := range rt.Lines(t, "testdata/sys.txt") {
		name, value, _ := strings.Cut(line, " ")
		sys.Publish(name, value)
	}
	s := rt.SnapshotNow(sys.Store)
	require.Equal(t, "vernemq", s.Broker.Product)
	require.False(t, s.Coverage.Drops.Complete)

	for _, round := range []struct {
		node, count string
		want        int64
	}{{"127.0.0.1", "488", 200}, {"b", "9000", 200}, {"b", "9001", 201}, {"b", "4", 205}} {
		sys.Publish("$SYS/VerneMQ@"+round.node+"/queue/message/drop", round.count)
		require.Equal(t, &round.want, rt.SnapshotNow(sys.Store).Coverage.Dropped)
	}
}

func TestRefusalLog(t *testing.T) {
	const path = "testdata/denied-subscribe.log"
	rt.RequireRefusalLog(t, "vernemq", path,
		"hmi-2|(filter not logged)", "mqttauditj4ufj3rmionkhp|(filter not logged)", "v3-refused|(filter not logged)")
	s := rt.Replay(t, path)
	require.Contains(t, s.GrantAdvice(s.Refusals[0]), "`topic read FILTER`")
}
