package sysreader

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
)

// sample reads a recording from a real broker or, if its name says
// "constructed", a reply written from the broker's schema.
func sample(t testing.TB, name string) string {
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(data)
}

func fakeAPIs(t testing.TB) map[string]fakeAPI {
	return map[string]fakeAPI{
		"emqx": {
			"/api/v5/nodes":                `[{"version":"6.2.2"}]`,
			"/api/v5/clients":              sample(t, "emqx/clients.constructed.json"),
			"/api/v5/subscriptions?page=1": sample(t, "emqx/subscriptions-page1.constructed.json"),
			"/api/v5/subscriptions?page=2": `{"data":[],"meta":{"hasnext":true}}`,
			"/api/v5/subscriptions?page=3": sample(t, "emqx/subscriptions-page2.constructed.json"),
			"/api/v5/metrics":              sample(t, "emqx/metrics-aggregate.constructed.json"),
		},
		"rabbitmq": {
			"/api/overview":     `{"rabbitmq_version":"4.2.5"}`,
			"/api/whoami":       `{"name":"auditor","tags":["monitoring"]}`,
			"/api/vhosts":       `[{"name":"/"}]`,
			"/api/bindings/%2F": sample(t, "rabbitmq/bindings.json"),
			"/api/queues":       sample(t, "rabbitmq/queues.json"),
			"/api/connections":  sample(t, "rabbitmq/connections.json"),
		},
		"nats": {
			"/varz":       `{"server_id":"N","version":"2.15.3"}`,
			"/connz?subs": sample(t, "nats/connz.json"),
			"/jsz":        sample(t, "nats/jsz.json"),
		},
		"vernemq": {"/api/v1/session/show?--client_id&": sample(t, "vernemq/session-show.constructed.json")},
		"nanomq": {
			"/api/v4/brokers":       `{"code":0,"data":[{"sysdescr":"NanoMQ Broker","version":"0.25.0"}]}`,
			"/api/v4/clients":       sample(t, "nanomq/clients.constructed.json"),
			"/api/v4/subscriptions": sample(t, "nanomq/subscriptions.constructed.json"),
		},
		"hivemq": {
			"/api/v1/mqtt/clients?limit":                      `{"items":[{"id":"a/b c"}],"_links":{"next":"//127.0.0.1:1/other?cursor=c1&limit=50"}}`,
			"/api/v1/mqtt/clients?cursor=c1":                  `{"items":[{"id":"eng-laptop-7"}],"_links":null}`,
			"/api/v1/mqtt/clients/a%2Fb%20c":                  `{"client":{"connected":false,"connectedAt":null,"connection":null,"sessionExpiryInterval":60}}`,
			"/api/v1/mqtt/clients/a%2Fb%20c/subscriptions":    `{"items":[]}`,
			"/api/v1/mqtt/clients/eng-laptop-7":               sample(t, "hivemq/client.constructed.json"),
			"/api/v1/mqtt/clients/eng-laptop-7/subscriptions": sample(t, "hivemq/subscriptions.constructed.json"),
		},
	}
}

// requireSane checks what no input may break.
func requireSane(t *testing.T, s *model.Snapshot) {
	for _, sub := range s.Subscriptions {
		require.NotEmpty(t, sub.Client)
		require.Equal(t, sub.QoS, grantedQoS(sub.QoS))
	}
	_, err := json.Marshal(s)
	require.NoError(t, err)
}

func TestEMQXListing(t *testing.T) {
	fake := fakeAPIs(t)["emqx"]
	s := polled(t, fake)
	require.Equal(t, []string{"archiver|site/+/event/#|1", "eng-laptop-7|site/#|0", "historian|$share/historian/site/a/+/+/telemetry/#|1", "old-dashboard|site/#|1"}, sortedHeld(s))
	require.Equal(t, "6.2.2", s.Broker.Version)
	require.True(t, s.Coverage.Subscriptions.Complete)
	require.EqualValues(t, 3, s.Broker.Counters[model.StatRefusals])
	c := s.Client("old-dashboard")
	require.Equal(t, []any{"offline", "10.0.0.21:50412", true, uint64(900), int64(1000), int64(4200), "12:10"},
		[]any{c.State(), c.Address, *c.Persistent, *c.Received, *c.Queued, *c.Dropped, c.Since.UTC().Format("15:04")})

	// A broker that disconnects on a denial sends no failed SUBACK.
	fake["/api/v5/metrics"] = `{"packets.subscribe.error":0,"authorization.deny":2}`
	require.False(t, polled(t, fake).Coverage.Refusals.Complete)

	fake["/api/v5/clients"] = `{"data":[{"clientid":"a","username":null,"port":null,"proto_ver":"undefined","connected_at":"","send_msg":null}],"meta":{"count":2}}`
	fake["/api/v5/clients?page=2"] = `{"data":[{"clientid":"b","ip_address":"::ffff:10.0.0.1","port":1}],"meta":{"count":2}}`
	s = polled(t, fake)
	require.Nil(t, s.Client("a").Received)
	require.Equal(t, "10.0.0.1:1", s.Client("b").Address)
}

func TestRabbitMQListing(t *testing.T) {
	fake := fakeAPIs(t)["rabbitmq"]
	s := polled(t, fake)
	require.Equal(t, []string{
		"eng-laptop-7|site/#|0", "historian|site/a/+/+/alarm/#|0", "historian|site/a/+/+/telemetry/#|1",
		"hmi/line.1 qos1|site//x|0", "hmi/line.1 qos1|site/a/v1/2/+|1", "old-dashboard|site/#|1",
	}, sortedHeld(s))
	require.Equal(t, []string{"eng-laptop-7 online", "gateway-01 online", "historian online", "hmi/line.1 qos1 online", "old-dashboard offline"}, states(s))
	require.EqualValues(t, 70, *s.Client("old-dashboard").Queued)
	require.Nil(t, s.Client("eng-laptop-7").Queued)
	require.Equal(t, "5", s.Client("historian").Protocol)
	require.Equal(t, "spBv1.0/#", rabbitFilter("spBv1___0.#"))

	const connections = "/api/connections?columns=client_properties.client_id,protocol,user,peer_host,peer_port,connected_at&page=2"
	fake["/api/connections"] = `{"page_count":2,"items":[{"protocol":"Direct 0-9-1","peer_port":"unknown","client_properties":[]}]}`
	fake[connections] = `{"page_count":2,"items":[{"protocol":"Web MQTT 3-1-1","client_properties":{"client_id":"web"}}]}`
	require.Equal(t, "3.1.1", polled(t, fake).Client("web").Protocol)
}

func TestBlindSpotKeepsNothingAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := fakeAPIs(t)["rabbitmq"]
		fake["/api/vhosts"], fake["/api/bindings/other"] = `[{"name":"/"},{"name":"other"}]`, "401"
		a := apiOn(t, fake, APIOptions{})
		for _, want := range []int{6, 6, 0} {
			require.NoError(t, a.Load(t.Context()))
			s := snapshotNow(a.store)
			require.Len(t, s.Subscriptions, want)
			require.False(t, s.Coverage.Subscriptions.Complete)
			require.Contains(t, s.Coverage.Gaps[0].Detail, "other")
			fake["/api/bindings/%2F"] = "[]"
			time.Sleep(time.Second)
		}
	})
}

func TestNATSListing(t *testing.T) {
	fake := fakeAPIs(t)["nats"]
	s := polled(t, fake)
	require.Equal(t, []string{
		"all-seeing|#|0", "eng-laptop-7|site/#|0", "historian|site/a/+/+/alarm/#|0", "historian|site/a/+/+/telemetry/#|1",
		"narrow1|site/a/#|0", "narrow1|site/b/x|1", "qos2-client|site/+/event/#|1", "session bjKWDnIa|site/#|1",
	}, sortedHeld(s))
	require.Empty(t, s.Client("session bjKWDnIa").ID)
	require.EqualValues(t, 70, *s.Client("historian").Received)
	require.Nil(t, s.Client("all-seeing").Received)
	require.False(t, s.Coverage.Subscriptions.Complete)
	require.Equal(t, "/v1.2//+/", natsFilter("/.v1//2./.*./"))

	fake["/connz?state=closed"] = `{"total":2,"connections":[{"mqtt_client":"someone"}]}`
	fake["/connz?state=closed&offset=1"] = `{"total":2,"connections":[{"mqtt_client":"old-dashboard"}]}`
	c := polled(t, fake).Client("old-dashboard")
	require.True(t, c.Offline())
	require.EqualValues(t, 50, *c.Queued)

	// Without its consumer, a QoS 1 filter must not pass for QoS 0.
	fake["/jsz"] = `{"accounts":0,"account_details":[]}`
	s = polled(t, fake)
	require.Contains(t, held(s), "historian|site/a/+/+/telemetry/#|"+(&model.Holding{}).QoSLabel())
	require.True(t, s.Coverage.Subscriptions.Complete)
	fake["/varz"] = `{"server_id":"N","routes":2}`
	require.Contains(t, polled(t, fake).Coverage.Gaps[0].Detail, "cluster")
}

func TestVerneMQListing(t *testing.T) {
	fake := fakeAPIs(t)["vernemq"]
	s := polled(t, fake)
	require.Equal(t, []string{"eng-laptop-7|site/#|0", "historian|site/a/+/+/telemetry/#|1", "old-dashboard|site/#|1"}, sortedHeld(s))
	require.True(t, s.Client("old-dashboard").Offline())

	fake["/api/v1/session/show?--client_id&--is_plugin"] = `{"type":"table","table":[{"client_id":"historian","is_plugin":true},
		{"client_id":"old-dashboard","is_online":false,"clean_session":false,"user":null,"peer_host":null,"peer_port":null,"protocol":null,"session_started_at":null,"offline_messages":7,"online_messages":0}]}`
	s = polled(t, fake)
	require.Nil(t, s.Client("historian"))
	require.EqualValues(t, 7, *s.Client("old-dashboard").Queued)

	fake["/api/v1/session/show?--client_id&--topic"] = `{"table":[{}` + strings.Repeat(",{}", verneLimit-1) + "]}"
	require.False(t, polled(t, fake).Coverage.Subscriptions.Complete)
}

func TestNanoMQListing(t *testing.T) {
	fake := fakeAPIs(t)["nanomq"]
	s := polled(t, fake)
	require.Equal(t, []string{"eng-laptop-7|site/#|0", "unnamed session|site/a/#|1"}, sortedHeld(s))
	require.Empty(t, s.Client(nanoUnnamed).ID)
	require.False(t, *s.Client("eng-laptop-7").Persistent)

	fake["/api/v4/subscriptions"] = `{"code":102,"data":[]}`
	require.Error(t, apiOn(t, fake, APIOptions{}).Load(t.Context()))
}

func TestHiveMQListing(t *testing.T) {
	fake := fakeAPIs(t)["hivemq"]
	s := polled(t, fake)
	require.Equal(t, []string{"eng-laptop-7|site/#|0"}, held(s))
	require.Equal(t, []string{"a/b c offline", "eng-laptop-7 online"}, states(s))
	require.True(t, s.Coverage.Subscriptions.Complete)
	result, err := json.Marshal(s)
	require.NoError(t, err)
	require.NotContains(t, string(result), "ZGVtby1wYXNz")

	fake["/api/v1/mqtt/clients/a%2Fb%20c"] = "404"
	require.Contains(t, polled(t, fake).Coverage.Gaps[0].Detail, "a/b c")
}

func TestEmptyListingIsNoEvidence(t *testing.T) {
	fakes := fakeAPIs(t)
	fakes["nanomq"]["/api/v4/clients"], fakes["nanomq"]["/api/v4/subscriptions"] = `{"code":0,"data":[]}`, `{"code":0,"data":[]}`
	for _, fake := range []fakeAPI{
		fakes["nanomq"],
		{"/api/v5/": `{"data":[],"meta":{"hasnext":false}}`},
		{"/api/v1/mqtt/": `{"items":[]}`},
		{"/api/v1/session/": `{"type":"table","table":[]}`},
	} {
		s := polled(t, fake)
		require.Empty(t, s.Clients)
		require.False(t, s.Coverage.Subscriptions.Complete || s.Coverage.Clients.Complete || s.Coverage.Refusals.Complete)
	}
}
