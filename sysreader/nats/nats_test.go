package nats_test

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/snapshot"
	bt "mqttaudit/internal/testkit/brokertest"
	rt "mqttaudit/internal/testkit/readertest"
	"mqttaudit/sysreader"
	"mqttaudit/sysreader/adminapi"
	"mqttaudit/sysreader/nats"
)

func fakeAPI(t testing.TB) rt.FakeAPI {
	return rt.FakeAPI{
		"/varz":       `{"server_id":"N","version":"2.15.3"}`,
		"/connz?subs": rt.Sample(t, "testdata/connz.json"),
		"/jsz":        rt.Sample(t, "testdata/jsz.json"),
	}
}

func TestAPI(t *testing.T) { rt.CheckAPI(t, "nats", "", fakeAPI(t)) }

func FuzzAPI(f *testing.F) { rt.FuzzAPI(f, fakeAPI(f)) }

func TestCredentials(t *testing.T) {
	rt.RequireAuthorization(t, fakeAPI(t), sysreader.APIOptions{}, "")
}

func TestNATSListing(t *testing.T) {
	fake := fakeAPI(t)
	s := rt.Polled(t, fake)
	require.Equal(t, []string{
		"all-seeing|#|0", "eng-laptop-7|site/#|0", "historian|site/a/+/+/alarm/#|0", "historian|site/a/+/+/telemetry/#|1",
		"narrow1|site/a/#|0", "narrow1|site/b/x|1", "qos2-client|site/+/event/#|1", "session bjKWDnIa|site/#|1",
	}, rt.SortedHeld(s))
	require.Empty(t, s.Client("session bjKWDnIa").ID)
	require.EqualValues(t, 70, *s.Client("historian").Received)
	require.Nil(t, s.Client("all-seeing").Received)
	require.False(t, s.Coverage.Subscriptions.Complete)
	require.Equal(t, "/v1.2//+/", nats.FilterOf("/.v1//2./.*./"))

	fake["/connz?state=closed"] = `{"total":2,"connections":[{"mqtt_client":"someone"}]}`
	fake["/connz?state=closed&offset=1"] = `{"total":2,"connections":[{"mqtt_client":"old-dashboard"}]}`
	c := rt.Polled(t, fake).Client("old-dashboard")
	require.True(t, c.Offline())
	require.EqualValues(t, 50, *c.Queued)

	// Without its consumer, a QoS 1 filter must not pass for QoS 0.
	fake["/jsz"] = `{"accounts":0,"account_details":[]}`
	s = rt.Polled(t, fake)
	require.Contains(t, rt.Held(s), "historian|site/a/+/+/telemetry/#|"+(&model.Holding{}).QoSLabel())
	require.True(t, s.Coverage.Subscriptions.Complete)
	fake["/varz"] = `{"server_id":"N","routes":2}`
	require.Contains(t, rt.Polled(t, fake).Coverage.Gaps[0].Detail, "cluster")
}

func TestRefusalLog(t *testing.T) {
	const notMQTT = `[1] 2027/01/02 07:18:35.000000 [ERR] 127.0.0.1:1 - cid:1 - "v1:go" - Subscription Violation - Subject "a", SID 1`
	path := bt.WriteFile(t, "nats.log", rt.Sample(t, "testdata/denied-subscribe.log")+notMQTT)
	rt.RequireRefusalLog(t, "nats", path, "denied-hmi|secret/#", "narrow1|site/#", "t10|secret/#")
}

func TestOfflineSessionsAreListedInOneOrder(t *testing.T) {
	var consumers, want []string
	for i := range 20 {
		consumers = append(consumers, fmt.Sprintf(`{"name":"hash%02d_x","config":{"filter_subject":"$MQTT.msgs.a"}}`, i))
		want = append(want, fmt.Sprintf("session hash%02d", i))
	}
	server := httptest.NewServer(rt.FakeAPI{
		"/varz":  `{"server_id":"N"}`,
		"/connz": `{"connections":[]}`,
		"/jsz":   `{"account_details":[{"stream_detail":[{"name":"$MQTT_msgs","consumer_detail":[` + strings.Join(consumers, ",") + `]}]}]}`,
	})
	defer server.Close()
	client, err := adminapi.NewClient(adminapi.Options{URL: server.URL})
	require.NoError(t, err)
	list := nats.Product.API.NewLister(evidence.NewStore())
	listing, err := list(t.Context(), client)
	require.NoError(t, err)
	var got []string
	for _, c := range listing.Clients {
		got = append(got, c.Name())
	}
	require.Equal(t, want, got)
}

func TestAGroupIsGrantedAndSentNothing(t *testing.T) {
	fake := fakeAPI(t)
	fake["/connz?subs"] = rt.Sample(t, "testdata/connz-share.json")
	fake["/jsz"] = rt.Sample(t, "testdata/jsz-share.json")
	a := rt.APIOn(t, fake, sysreader.APIOptions{})
	require.NoError(t, a.Load(t.Context()))
	s := snapshot.Take(a.Store, snapshot.Options{Start: time.Now(), Now: time.Now(), IgnoresShare: sysreader.IgnoresShare(a.Store.Product())})
	lacking := map[string]model.ShortfallCause{}
	for _, sub := range s.Subscriptions {
		if short := sub.Lacks(); short != nil {
			lacking[sub.Client] = short.Cause
		}
	}
	require.Equal(t, map[string]model.ShortfallCause{"worker-1": model.ShareIgnored}, lacking)
}
