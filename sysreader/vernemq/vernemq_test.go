package vernemq_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	rt "mqttaudit/internal/testkit/readertest"
	"mqttaudit/sysreader"
	"mqttaudit/sysreader/vernemq"
)

func fakeAPI(t testing.TB) rt.FakeAPI {
	return rt.FakeAPI{"/api/v1/session/show?--client_id&": rt.Sample(t, "testdata/session-show.constructed.json")}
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
	require.Equal(t, []string{"eng-laptop-7|site/#|0", "historian|site/a/+/+/telemetry/#|1", "old-dashboard|site/#|1"}, rt.SortedHeld(s))
	require.True(t, s.Client("old-dashboard").Offline())

	fake["/api/v1/session/show?--client_id&--is_plugin"] = `{"type":"table","table":[{"client_id":"historian","is_plugin":true},
		{"client_id":"old-dashboard","is_online":false,"clean_session":false,"user":null,"peer_host":null,"peer_port":null,
		"protocol":null,"session_started_at":null,"offline_messages":7,"online_messages":0}]}`
	s = rt.Polled(t, fake)
	require.Nil(t, s.Client("historian"))
	require.EqualValues(t, 7, *s.Client("old-dashboard").Queued)

	fake["/api/v1/session/show?--client_id&--topic"] = `{"table":[{}` + strings.Repeat(",{}", vernemq.MaxRows-1) + "]}"
	require.False(t, rt.Polled(t, fake).Coverage.Subscriptions.Complete)
}

func TestVerneMQCountsRefusalsOfAllNodes(t *testing.T) {
	sys := rt.Listening()
	sys.Publish("$SYS/VerneMQ@a/mqtt/subscribe/auth/error", "1")
	sys.Publish("$SYS/VerneMQ@a/mqtt/subscribe/auth/error", "2")
	sys.Publish("$SYS/VerneMQ@b/mqtt/subscribe/error", "3")
	require.EqualValues(t, 5, rt.SnapshotNow(sys.Store).Broker.Counters[model.StatRefusals])
}

func TestRefusalLog(t *testing.T) {
	rt.RequireRefusalLog(t, "vernemq", "testdata/denied-subscribe.constructed.log", "hmi|(filter not logged)")
}
