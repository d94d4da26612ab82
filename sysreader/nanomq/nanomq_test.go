package nanomq_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	rt "mqttaudit/internal/testkit/readertest"
	"mqttaudit/sysreader"
)

func fakeAPI(t testing.TB) rt.FakeAPI {
	return rt.FakeAPI{
		"/api/v4/brokers":       `{"code":0,"data":[{"sysdescr":"NanoMQ Broker","version":"0.25.0"}]}`,
		"/api/v4/clients":       rt.Sample(t, "testdata/clients.constructed.json"),
		"/api/v4/subscriptions": rt.Sample(t, "testdata/subscriptions.constructed.json"),
	}
}

func TestAPI(t *testing.T) { rt.CheckAPI(t, "nanomq", "/api/v4", fakeAPI(t)) }

func FuzzAPI(f *testing.F) { rt.FuzzAPI(f, fakeAPI(f)) }

func TestEmptyListingIsNoEvidence(t *testing.T) {
	fake := fakeAPI(t)
	fake["/api/v4/clients"] = `{"code":0,"data":[]}`
	fake["/api/v4/subscriptions"] = `{"code":0,"data":[]}`
	rt.RequireNoEvidence(t, fake)
}

func TestNanoMQListing(t *testing.T) {
	fake := fakeAPI(t)
	s := rt.Polled(t, fake)
	require.Equal(t, []string{"eng-laptop-7|site/#|0", "unnamed session|site/a/#|1"}, rt.SortedHeld(s))
	require.Empty(t, s.Client("unnamed session").ID)
	require.False(t, *s.Client("eng-laptop-7").Persistent)

	fake["/api/v4/subscriptions"] = `{"code":102,"data":[]}`
	require.Error(t, rt.APIOn(t, fake, sysreader.APIOptions{}).Load(t.Context()))
}

func TestNanoMQEvents(t *testing.T) {
	sys := rt.Listening()
	sys.Publish("$SYS/brokers/client_status/a", `{"status":"online","client_id":"a","return_code":"0","clean_start":0,"proto_ver":4}`)
	sys.Publish("$SYS/brokers/client_status/a", `{"status":"offline","client_id":"a","reason_code":"8b"}`)
	sys.Publish("$SYS/brokers/connected", `{"client_id":"b","return_code":"0","clean_start":1}`)
	sys.Publish("$SYS/brokers/connected", `{"client_id":"refused","return_code":"86","clean_start":1}`)
	require.Equal(t, []string{"a offline", "b online"}, rt.States(rt.SnapshotNow(sys.Store)))
}

func TestRefusalLog(t *testing.T) {
	rt.RequireRefusalLog(t, "nanomq", "testdata/denied-subscribe.constructed.log", "hmi|a/[1]/#")
}
