package hivemq_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	rt "mqttaudit/internal/testkit/readertest"
	"mqttaudit/sysreader"
)

func fakeAPI(t testing.TB) rt.FakeAPI {
	return rt.FakeAPI{
		"/api/v1/mqtt/clients?limit":                      `{"items":[{"id":"a/b c"}],"_links":{"next":"//127.0.0.1:1/other?cursor=c1&limit=50"}}`,
		"/api/v1/mqtt/clients?cursor=c1":                  `{"items":[{"id":"eng-laptop-7"}],"_links":null}`,
		"/api/v1/mqtt/clients/a%2Fb%20c":                  `{"client":{"connected":false,"connectedAt":null,"connection":null,"sessionExpiryInterval":60}}`,
		"/api/v1/mqtt/clients/a%2Fb%20c/subscriptions":    `{"items":[]}`,
		"/api/v1/mqtt/clients/eng-laptop-7":               rt.Sample(t, "testdata/client.constructed.json"),
		"/api/v1/mqtt/clients/eng-laptop-7/subscriptions": rt.Sample(t, "testdata/subscriptions.constructed.json"),
	}
}

func TestAPI(t *testing.T) { rt.CheckAPI(t, "hivemq", "/api/v1", fakeAPI(t)) }

func FuzzAPI(f *testing.F) { rt.FuzzAPI(f, fakeAPI(f)) }

func TestCredentials(t *testing.T) {
	rt.RequireAuthorization(t, fakeAPI(t), sysreader.APIOptions{Password: "token"}, "Bearer token")
}

func TestEmptyListingIsNoEvidence(t *testing.T) {
	rt.RequireNoEvidence(t, rt.FakeAPI{"/api/v1/mqtt/": `{"items":[]}`})
}

func TestHiveMQListing(t *testing.T) {
	fake := fakeAPI(t)
	s := rt.Polled(t, fake)
	require.Equal(t, []string{"eng-laptop-7|site/#|0"}, rt.Held(s))
	require.Equal(t, []string{"a/b c offline", "eng-laptop-7 online"}, rt.States(s))
	require.True(t, s.Coverage.Subscriptions.Complete)
	result, err := json.Marshal(s)
	require.NoError(t, err)
	require.NotContains(t, string(result), "ZGVtby1wYXNz")

	fake["/api/v1/mqtt/clients/a%2Fb%20c"] = "404"
	require.Contains(t, rt.Polled(t, fake).Coverage.Gaps[0].Detail, "a/b c")
}

func TestASlowAPIGivesWhatItHadTimeFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ids []string
		for i := range 1000 {
			ids = append(ids, fmt.Sprintf(`{"id":"c%d"}`, i))
		}
		fake := rt.FakeAPI{
			"/api/v1/mqtt/clients?": `{"items":[` + strings.Join(ids, ",") + `]}`,
			"/api/v1/mqtt/clients/": `{"client":{"connected":true,"connection":{"mqttVersion":"3.1.1"}},"items":[{"topicFilter":"a"}]}`,
		}
		s := rt.Polled(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(time.Second / 2)
			fake.ServeHTTP(w, r)
		}))
		require.Len(t, s.Clients, 1000)
		require.Len(t, s.Subscriptions, 180)
		require.Equal(t, "3.1.1", s.Client("c0").Protocol)
		require.False(t, s.Coverage.Subscriptions.Complete)
	})
}
