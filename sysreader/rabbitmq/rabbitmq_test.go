package rabbitmq_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	rt "mqttaudit/internal/testkit/readertest"
	"mqttaudit/sysreader"
	"mqttaudit/sysreader/rabbitmq"
)

func fakeAPI(t testing.TB) rt.FakeAPI {
	return rt.FakeAPI{
		"/api/overview":     `{"rabbitmq_version":"4.2.5"}`,
		"/api/whoami":       `{"name":"auditor","tags":["monitoring"]}`,
		"/api/vhosts":       `[{"name":"/"}]`,
		"/api/bindings/%2F": rt.Sample(t, "testdata/bindings.json"),
		"/api/queues":       rt.Sample(t, "testdata/queues.json"),
		"/api/connections":  rt.Sample(t, "testdata/connections.json"),
	}
}

func TestAPI(t *testing.T) { rt.CheckAPI(t, "rabbitmq", "/api", fakeAPI(t)) }

func FuzzAPI(f *testing.F) { rt.FuzzAPI(f, fakeAPI(f)) }

func TestRabbitMQListing(t *testing.T) {
	fake := fakeAPI(t)
	s := rt.Polled(t, fake)
	require.Equal(t, []string{
		"eng-laptop-7|site/#|0", "historian|site/a/+/+/alarm/#|0", "historian|site/a/+/+/telemetry/#|1",
		"hmi/line.1 qos1|site//x|0", "hmi/line.1 qos1|site/a/v1/2/+|1", "old-dashboard|site/#|1",
	}, rt.SortedHeld(s))
	require.Equal(t, []string{"eng-laptop-7 online", "gateway-01 online", "historian online", "hmi/line.1 qos1 online", "old-dashboard offline"}, rt.States(s))
	require.EqualValues(t, 70, *s.Client("old-dashboard").Queued)
	require.Nil(t, s.Client("eng-laptop-7").Queued)
	require.Equal(t, "5", s.Client("historian").Protocol)
	require.Equal(t, "spBv1.0/#", rabbitmq.FilterOf("spBv1___0.#"))

	const connections = "/api/connections?columns=client_properties.client_id,protocol,user,peer_host,peer_port,connected_at&page=2"
	fake["/api/connections"] = `{"page_count":2,"items":[{"protocol":"Direct 0-9-1","peer_port":"unknown","client_properties":[]}]}`
	fake[connections] = `{"page_count":2,"items":[{"protocol":"Web MQTT 3-1-1","client_properties":{"client_id":"web"}}]}`
	require.Equal(t, "3.1.1", rt.Polled(t, fake).Client("web").Protocol)
}

func TestHiddenVirtualHostKeepsNothingAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := fakeAPI(t)
		fake["/api/vhosts"], fake["/api/bindings/other"] = `[{"name":"/"},{"name":"other"}]`, "401"
		a := rt.APIOn(t, fake, sysreader.APIOptions{})
		for _, want := range []int{6, 6, 0} {
			require.NoError(t, a.Load(t.Context()))
			s := rt.SnapshotNow(a.Store)
			require.Len(t, s.Subscriptions, want)
			require.False(t, s.Coverage.Subscriptions.Complete)
			require.Contains(t, s.Coverage.Gaps[0].Detail, "other")
			fake["/api/bindings/%2F"] = "[]"
			time.Sleep(time.Second)
		}
	})
}

func TestRefusalLog(t *testing.T) {
	rt.RequireRefusalLog(t, "rabbitmq", "testdata/denied-subscribe.log", "denied-hmi|secret/#")
}
