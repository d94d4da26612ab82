package emqx_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	rt "mqttaudit/internal/testkit/readertest"
	"mqttaudit/rules"
	"mqttaudit/sysreader"
	"mqttaudit/sysreader/emqx"
)

// fakeAPI is what EMQX 5.8.9 replied.
func fakeAPI(t testing.TB) rt.FakeAPI {
	fake := rt.FakeAPI{}
	for _, name := range []string{"nodes", "clients", "subscriptions", "metrics"} {
		fake["/api/v5/"+name] = rt.Sample(t, "testdata/api-"+name+".json")
	}
	return fake
}

// verdict is a rule's findings or, if it has none, whether it passes.
func verdict(s *model.Snapshot, rule string) string {
	r := rules.Judge(s, policy.New())
	var found []string
	for _, f := range r.Findings {
		if f.Rule == rule {
			found = append(found, f.Message)
		}
	}
	for _, c := range r.Checks {
		if c.Rule == rule && found == nil && c.Complete {
			return "pass"
		} else if c.Rule == rule && found == nil {
			return "incomplete: " + c.Reason
		}
	}
	return strings.Join(found, "\n")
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

func TestListing(t *testing.T) {
	fake := fakeAPI(t)
	s := rt.Polled(t, fake)
	require.Equal(t, []string{
		"historian-1|site/a/+/telemetry/#|0", "hmi-2|site/a/line1/status|1", "laptop-commissioning|site/#|0",
		"offline-logger|site/a/line1/#|1", "worker-1|$share/g/site/a/+/telemetry/#|1",
	}, rt.SortedHeld(s))
	require.Len(t, s.Clients, 7)
	require.Equal(t, "emqx 5.8.9", s.Broker.Label())
	require.True(t, s.Coverage.Subscriptions.Complete)
	require.Contains(t, verdict(s, "suback-rejected"), "incomplete: The broker has refused 9 subscribes")
	require.Equal(t, "offline", s.Client("offline-logger").State())
	require.Regexp(t, `^the broker is dropping messages for offline-logger \(1,000 queued, [\d,]+ dropped\)$`, verdict(s, "messages-dropped"))

	fake["/api/v5/clients"] = `{"data":[{"clientid":"a","username":null,"port":null,"proto_ver":"undefined","connected_at":"","send_msg":null}],"meta":{"count":2}}`
	fake["/api/v5/clients?page=2"] = `{"data":[{"clientid":"b","ip_address":"::ffff:10.0.0.1","port":1,
		"send_msg.dropped":7,"send_msg.dropped.expired":7,"mqueue_dropped":0}],"meta":{"count":2}}`
	s = rt.Polled(t, fake)
	require.Nil(t, s.Client("a").Received)
	require.Equal(t, "10.0.0.1:1", s.Client("b").Address)
	require.Zero(t, *s.Client("b").Dropped, "an expired message is no loss")
}

func TestDurableSessionsAreListedApart(t *testing.T) {
	const path = "/api/v5/subscriptions?page="
	row := func(client string, durable, more bool) string {
		return fmt.Sprintf(`{"data":[{"clientid":%q,"topic":"a","qos":1,"durable":%t}],"meta":{"hasnext":%t}}`, client, durable, more)
	}
	fake := fakeAPI(t)
	fake["/api/v5/subscriptions"] = row("plain", false, false)
	fake[path+"1&limit=1&durable=true"] = row("first", true, true)
	fake[path+"1&limit=10000&durable=true"] = row("first", true, true)
	fake[path+"2&limit=10000&durable=true"] = `{"data":[],"meta":{"hasnext":true}}`
	fake[path+"3&limit=10000&durable=true"] = row("last", true, false)
	require.Equal(t, []string{"first|a|1", "last|a|1", "plain|a|1"}, rt.SortedHeld(rt.Polled(t, fake)))

	fake["/api/v5/nodes"] = `[{"version":"5.6.1"}]`
	require.Equal(t, []string{"plain|a|1"}, rt.SortedHeld(rt.Polled(t, fake)))
}

func paths(s *model.Snapshot) map[string]string {
	byFilter := map[string]string{}
	for _, sub := range s.Subscriptions {
		if !sub.Self {
			byFilter[sub.Filter] = sub.Path()
		}
	}
	return byFilter
}

func TestMountPoint(t *testing.T) {
	for _, c := range []struct{ name, auditors, want string }{
		{"the auditor has none", "", "acme/plant/"},
		{"it has the same", "acme/", "plant/"},
		{"it has another", "other/", "$elsewhere/acme/plant/"},
	} {
		t.Run(c.name, func(t *testing.T) {
			fake := fakeAPI(t)
			own := fmt.Sprintf(`"data":[{"clientid":"me","mountpoint":%q},`, c.auditors)
			fake["/api/v5/clients"] = strings.Replace(rt.Sample(t, "testdata/mounted-clients.json"), `"data":[`, own, 1)
			fake["/api/v5/subscriptions"] = rt.Sample(t, "testdata/mounted-subscriptions.json")
			a := rt.APIOn(t, fake, sysreader.APIOptions{})
			a.Store.Source("probe", evidence.Probe).Own("me")
			require.NoError(t, a.Load(t.Context()))
			s := rt.SnapshotNow(a.Store)
			require.Equal(t, map[string]string{
				"plant/#": c.want + "#", "$share/g/plant/l1/+": c.want + "l1/+", "$queue/plant/l1/temp": c.want + "l1/temp",
			}, paths(s))
			require.Contains(t, verdict(s, "broad-filter"), "plant/#")
		})
	}
}

func TestNamedQueues(t *testing.T) {
	for _, c := range []struct{ version, queues, named, bare string }{
		{"6.1.0", "404", "orders/site/#", "orders"},
		{"6.2.2", "503", "orders/site/#", "orders"},
		{"6.2.2", `{"data":[]}`, "site/#", "$queue/orders"},
		{"6.2.2", "403", "$queue/orders/site/#", "$queue/orders"},
	} {
		fake := fakeAPI(t)
		fake["/api/v5/nodes"] = fmt.Sprintf(`[{"version":%q}]`, c.version)
		fake["/api/v5/queues"] = c.queues
		fake["/api/v5/subscriptions"] = `{"data":[{"clientid":"a","topic":"$queue/orders/site/#"},{"clientid":"a","topic":"$queue/orders"}]}`
		require.Equal(t, map[string]string{"$queue/orders/site/#": c.named, "$queue/orders": c.bare}, paths(rt.Polled(t, fake)), c)
	}
}

func TestUnsupportedVersionsAreNamed(t *testing.T) {
	for _, version := range []string{"4.4.19", "7.0.0"} {
		sys := rt.Listening()
		sys.Retain("$SYS/brokers/emqx@a/version", version)
		rt.ReplayInto(t, sys.Store, "testdata/denied-subscribe.log")
		b := rt.SnapshotNow(sys.Store).Broker
		require.Equal(t, "emqx "+version+", which is not supported", b.Label())
		require.False(t, b.ChecksOnlySubscribe)
		require.NotContains(t, b.Advice.Subscriptions, "--api")
	}
	fake := rt.FakeAPI{"/api/v4/brokers": `{"code":0,"data":[{"version":"4.4.19","sysdescr":"EMQX Broker"}]}`}
	require.ErrorContains(t, rt.APIOn(t, fake, sysreader.APIOptions{}).Load(t.Context()), "it is EMQX 4's")
	require.ErrorContains(t, rt.APIOn(t, rt.FakeAPI{"/api/v4/": "401"}, sysreader.APIOptions{}).Load(t.Context()), "EMQX 4 has the same paths")
}

func TestGuessFromCONNACK(t *testing.T) {
	connected := func(inFlight uint16) rt.Sys {
		sys := rt.NewSys()
		sys.Store.Reached("", "", "5", &model.Capabilities{ReceiveMaximum: &inFlight, MaxPacketSize: new(uint32(1 << 20))})
		sys.Listening(true)
		return sys
	}
	require.Empty(t, connected(20).Store.Product())
	sys := connected(32)
	b := sys.Store.Broker()
	require.Equal(t, "probably emqx, by its CONNACK", b.Label())
	require.Contains(t, b.Advice.Access, "acl.conf")
	require.False(t, b.ChecksOnlySubscribe, "no check may pass on a guess")

	sys.Retain("$SYS/broker/version", "mosquitto version 2.0.21")
	sys.Listening(true)
	b = sys.Store.Broker()
	require.Equal(t, "mosquitto 2.0.21", b.Label())
}

// BenchmarkAPI polls an EMQX that has 100,000 subscriptions, with full client rows.
func BenchmarkAPI(b *testing.B) {
	const subscriptions = 100_000
	var recorded struct{ Data []json.RawMessage }
	require.NoError(b, json.Unmarshal([]byte(fakeAPI(b)["/api/v5/clients"]), &recorded))
	for _, clients := range []int{10_000, 100_000} {
		fake := rt.FakeAPI{"/api/v5/subscriptions?page=1&limit=1&": `{"data":[{"durable":false}]}`}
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
		paged("clients", clients, func(i int) string {
			return strings.Replace(string(recorded.Data[0]), "worker-1", fmt.Sprint("client-", i), 1)
		})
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
