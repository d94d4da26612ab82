package emqx_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	rt "mqttaudit/internal/testkit/readertest"
	"mqttaudit/sysreader"
	"mqttaudit/sysreader/emqx"
)

func fakeAPI(t testing.TB) rt.FakeAPI {
	return rt.FakeAPI{
		"/api/v5/nodes":                `[{"version":"6.2.2"}]`,
		"/api/v5/clients":              rt.Sample(t, "testdata/clients.constructed.json"),
		"/api/v5/subscriptions?page=1": rt.Sample(t, "testdata/subscriptions-page1.constructed.json"),
		"/api/v5/subscriptions?page=2": `{"data":[],"meta":{"hasnext":true}}`,
		"/api/v5/subscriptions?page=3": rt.Sample(t, "testdata/subscriptions-page2.constructed.json"),
		"/api/v5/metrics":              rt.Sample(t, "testdata/metrics-aggregate.constructed.json"),
	}
}

func TestAPI(t *testing.T) { rt.CheckAPI(t, "emqx", "/api/v5", fakeAPI(t)) }

func FuzzAPI(f *testing.F) { rt.FuzzAPI(f, fakeAPI(f)) }

func TestCredentials(t *testing.T) {
	rt.RequireAuthorization(t, fakeAPI(t), sysreader.APIOptions{URL: "http://a:b@127.0.0.1"}, "Basic YTpi")
	rt.RequireAuthorization(t, fakeAPI(t), sysreader.APIOptions{URL: "http://a:old@127.0.0.1", Password: "b"}, "Basic YTpi")
}

func TestEmptyListingIsNoEvidence(t *testing.T) {
	rt.RequireNoEvidence(t, rt.FakeAPI{"/api/v5/": `{"data":[],"meta":{"hasnext":false}}`})
}

func TestEMQXListing(t *testing.T) {
	fake := fakeAPI(t)
	s := rt.Polled(t, fake)
	require.Equal(t, []string{
		"archiver|site/+/event/#|1", "eng-laptop-7|site/#|0", "historian|$share/historian/site/a/+/+/telemetry/#|1", "old-dashboard|site/#|1",
	}, rt.SortedHeld(s))
	require.Equal(t, "6.2.2", s.Broker.Version)
	require.True(t, s.Coverage.Subscriptions.Complete)
	require.EqualValues(t, 3, s.Broker.Counters[model.StatRefusals])
	c := s.Client("old-dashboard")
	require.Equal(t, []any{"offline", "10.0.0.21:50412", true, uint64(900), int64(1000), int64(4200), "12:10"},
		[]any{c.State(), c.Address, *c.Persistent, *c.Received, *c.Queued, *c.Dropped, c.Since.UTC().Format("15:04")})

	// A broker that disconnects on a denial sends no failed SUBACK.
	fake["/api/v5/metrics"] = `{"packets.subscribe.error":0,"authorization.deny":2}`
	require.False(t, rt.Polled(t, fake).Coverage.Refusals.Complete)

	fake["/api/v5/clients"] = `{"data":[{"clientid":"a","username":null,"port":null,"proto_ver":"undefined","connected_at":"","send_msg":null}],"meta":{"count":2}}`
	fake["/api/v5/clients?page=2"] = `{"data":[{"clientid":"b","ip_address":"::ffff:10.0.0.1","port":1}],"meta":{"count":2}}`
	s = rt.Polled(t, fake)
	require.Nil(t, s.Client("a").Received)
	require.Equal(t, "10.0.0.1:1", s.Client("b").Address)
}

func TestEMQXEvents(t *testing.T) {
	var events []struct {
		Topic   string
		Payload json.RawMessage
	}
	require.NoError(t, json.Unmarshal([]byte(rt.Sample(t, "testdata/sys-events.constructed.json")), &events))
	sys := rt.Listening()
	sys.Retain(events[0].Topic, string(events[0].Payload))
	require.Empty(t, rt.SnapshotNow(sys.Store).Clients)
	for i, want := range [][]string{{"eng-laptop-7 online"}, {"eng-laptop-7 online", "eng-laptop-7|site/#|0"}, {"eng-laptop-7 online"}, nil} {
		sys.Publish(events[i].Topic, string(events[i].Payload))
		s := rt.SnapshotNow(sys.Store)
		require.Equal(t, want, append(rt.States(s), rt.Held(s)...))
	}

	sys.Retain("$SYS/brokers/emqx@a/version", "5.8.9")
	sys.Publish("$SYS/brokers/emqx@a/clients/x/y/connected", `{"clientid":"x/y","username":null}`)
	sys.Publish("$SYS/brokers/emqx@a/clients/x/y/disconnected", `{"clientid":"x/y","reason":"takenover"}`)
	sys.Publish("$SYS/brokers/emqx@a/metrics/packets/subscribe/error", "0")
	s := rt.SnapshotNow(sys.Store)
	require.Equal(t, []string{"x/y online"}, rt.States(s))
	require.Equal(t, "emqx 5.8.9", s.Broker.Product+" "+s.Broker.Version)
	require.False(t, s.Coverage.Refusals.Complete || s.Coverage.Subscriptions.Complete)
}

func TestRefusalLog(t *testing.T) {
	rt.RequireRefusalLog(t, "emqx", "testdata/denied-subscribe.constructed.log", "denied-hmi|secret/#", "json|#", "x, y|a, b/#")
}

// BenchmarkAPI polls an EMQX that has 100,000 subscriptions, with full client rows.
func BenchmarkAPI(b *testing.B) {
	const subscriptions = 100_000
	_, rest, _ := strings.Cut(strings.Join(strings.Fields(rt.Sample(b, "testdata/clients.constructed.json")), ""), `"historian",`)
	rest, _, _ = strings.Cut(rest, "}")
	for _, clients := range []int{10_000, 100_000} {
		fake := rt.FakeAPI{}
		paged := func(path string, n int, row func(int) string) {
			for page := range n / emqx.PageSize {
				rows := make([]string, emqx.PageSize)
				for i := range rows {
					rows[i] = row(page*emqx.PageSize + i)
				}
				uri := fmt.Sprintf("/api/v5/%s?page=%d&", path, page+1)
				fake[uri] = fmt.Sprintf(`{"data":[%s],"meta":{"hasnext":%t}}`, strings.Join(rows, ","), (page+1)*emqx.PageSize < n)
			}
		}
		paged("clients", clients, func(i int) string { return fmt.Sprintf(`{"clientid":"client-%d",%s}`, i, rest) })
		paged("subscriptions", subscriptions, func(i int) string {
			const row = `{"node":"emqx@10.0.0.5","clientid":"client-%d","topic":"site/a/%d/+/telemetry/#","qos":1,"nl":0,"rap":0,"rh":0,"durable":false}`
			return fmt.Sprintf(row, i%clients, i)
		})
		b.Run(fmt.Sprint(clients, " clients"), func(b *testing.B) {
			for b.Loop() {
				a := rt.APIOn(b, fake, sysreader.APIOptions{})
				require.NoError(b, a.Load(b.Context()))
				require.Len(b, rt.SnapshotNow(a.Store).Subscriptions, subscriptions)
			}
		})
	}
}
