package sysreader

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
)

// fakeAPI gives the reply whose key is the longest start of the request's URI.
// A reply is a body, or a status that comes with a body not to be repeated.
type fakeAPI map[string]string

const secretBody = "s3cret-body"

func (f fakeAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet {
		panic("not a read: " + r.Method)
	}
	best, reply := "", "404"
	for key := range f {
		if strings.HasPrefix(r.URL.RequestURI(), key) && len(key) > len(best) {
			best, reply = key, f[key]
		}
	}
	if status, err := strconv.Atoi(reply); err == nil && status >= 200 && status < 600 {
		w.Header().Set("Location", "/elsewhere")
		http.Error(w, secretBody, status)
		return
	}
	_, _ = io.WriteString(w, reply)
}

// inProcess is a transport with no socket, so that tests can run on a fake clock.
type inProcess struct{ http.Handler }

func (h inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w.Result(), r.Context().Err()
}

func apiOn(t testing.TB, h http.Handler, o APIOptions) *API {
	if o.URL == "" {
		o.URL = "127.0.0.1"
	}
	a, err := NewAPI(evidence.NewStore(), o)
	require.NoError(t, err)
	a.client.http.Transport = inProcess{h}
	return a
}

func polled(t *testing.T, h http.Handler) *model.Snapshot {
	t.Helper()
	a := apiOn(t, h, APIOptions{})
	require.NoError(t, a.Load(t.Context()))
	return snapshotNow(a.store)
}

func sortedHeld(s *model.Snapshot) []string { return slices.Sorted(slices.Values(held(s))) }

func TestAPIBelowAnyPrefix(t *testing.T) {
	for name, fake := range fakeAPIs(t) {
		root := map[string]string{"emqx": "/api/v5", "rabbitmq": "/api", "vernemq": "/api/v1", "hivemq": "/api/v1", "nanomq": "/api/v4"}[name]
		for _, prefix := range []string{"", "/behind/proxy"} {
			for _, path := range []string{"", "/", root, root + "/", "/#/dashboard"} {
				a := apiOn(t, http.StripPrefix(prefix, fake), APIOptions{URL: "http://127.0.0.1" + prefix + path})
				require.NoError(t, a.Load(t.Context()), name+prefix+path)
				require.Equal(t, name, snapshotNow(a.store).Broker.Product)
			}
		}
	}
}

func TestAPICredentials(t *testing.T) {
	for _, c := range []struct {
		product string
		options APIOptions
		want    string
	}{
		{"emqx", APIOptions{URL: "http://a:b@127.0.0.1"}, "Basic YTpi"},
		{"emqx", APIOptions{URL: "http://a:old@127.0.0.1", Password: "b"}, "Basic YTpi"},
		{"hivemq", APIOptions{Password: "token"}, "Bearer token"},
		{"vernemq", APIOptions{Password: "a"}, "Basic YTo="},
		{"nats", APIOptions{}, ""},
	} {
		fake := fakeAPIs(t)[c.product]
		a := apiOn(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != c.want {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			fake.ServeHTTP(w, r)
		}), c.options)
		require.NoError(t, a.Load(t.Context()), c)
	}
	for _, address := range []string{"", "mqtt://u:hunter2@host", "http://u:hunter2/x@host", "http://u:12/hunter2@host", "http://u:hunter2@"} {
		_, err := NewAPI(evidence.NewStore(), APIOptions{URL: address})
		require.Error(t, err, address)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAPIFailuresSayWhatToMend(t *testing.T) {
	for want, fake := range map[string]fakeAPI{
		"no known admin API answers there (tried": {"/": "<html>" + secretBody},
		"not a dashboard login":                   {"/api/v5": "401"},
		"the credentials are wrong":               {"/": "403"},
		"redirects are not followed":              {"/": "302", "/elsewhere": `{"server_id":"x"}`},
		"502 Bad Gateway":                         {"/": "502"},
		"no known admin API":                      {"/api/v4/brokers": `{"code":0,"data":[{"sysdescr":"EMQ X Broker"}]}`},
		"the pages do not end":                    {"/api/v5/": `{"data":[],"meta":{"hasnext":true}}`},
	} {
		a := apiOn(t, fake, APIOptions{URL: "http://user:hunter2@127.0.0.1"})
		err := a.Load(t.Context())
		require.ErrorContains(t, err, want)
		require.NotRegexp(t, "hunter2|"+secretBody, err.Error())
		require.Equal(t, "api: "+err.Error(), snapshotNow(a.store).Coverage.Gaps[0].String())
	}
}

func TestAPIOverTLS(t *testing.T) {
	server := httptest.NewTLSServer(fakeAPIs(t)["emqx"])
	defer server.Close()
	poll := func(o APIOptions) error {
		a, err := NewAPI(evidence.NewStore(), o)
		require.NoError(t, err)
		return a.Load(t.Context())
	}
	require.ErrorContains(t, poll(APIOptions{URL: server.URL}), "--cafile")
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	require.NoError(t, poll(APIOptions{URL: server.URL, TLS: &tls.Config{RootCAs: roots}}))
}

// Whichever reply goes wrong, the listing either loses nothing or is not complete.
func TestBadReplyIsNeverACompleteListing(t *testing.T) {
	for name, good := range fakeAPIs(t) {
		want := sortedHeld(polled(t, good))
		for key, body := range good {
			for _, bad := range []string{"", "null", "{}", `{"data":null,"items":null}`, body[:len(body)/2], "204", "401", "404", "500"} {
				synctest.Test(t, func(t *testing.T) {
					fake := maps.Clone(good)
					fake[key] = bad
					a := apiOn(t, fake, APIOptions{})
					_ = a.Load(t.Context())
					if s := snapshotNow(a.store); s.Coverage.Subscriptions.Complete {
						require.Equal(t, want, sortedHeld(s), "%s %s %.20s", name, key, bad)
					}
				})
			}
		}
	}
}

func TestFailedPollEndsNothing(t *testing.T) {
	fake := fakeAPIs(t)["emqx"]
	fake["/api/v5/metrics"] = `{"packets.subscribe.error":0,"authorization.deny":0}`
	a := apiOn(t, fake, APIOptions{})
	require.NoError(t, a.Load(t.Context()))
	before := snapshotNow(a.store)
	require.True(t, before.Coverage.Refusals.Complete)

	fake["/api/v5/clients?"] = "500"
	require.Error(t, a.Load(t.Context()))
	s := snapshotNow(a.store)
	require.Equal(t, sortedHeld(before), sortedHeld(s))
	require.False(t, s.Coverage.Subscriptions.Complete || s.Coverage.Refusals.Complete)

	delete(fake, "/api/v5/clients?")
	require.NoError(t, a.Load(t.Context()))
	s = snapshotNow(a.store)
	require.True(t, s.Coverage.Subscriptions.Complete)
	require.Empty(t, s.Coverage.Gaps)
}

func TestListingMustShowTheAuditor(t *testing.T) {
	for _, c := range []struct {
		id, address string
		complete    bool
	}{{"historian", "", true}, {"renamed", "10.0.0.21:50412", true}, {"elsewhere", "10.0.0.9:1", false}} {
		synctest.Test(t, func(t *testing.T) {
			a := apiOn(t, fakeAPIs(t)["emqx"], APIOptions{})
			require.NoError(t, a.Load(t.Context()))
			probe := a.store.Source("probe", evidence.Probe)
			probe.Connected(time.Now(), evidence.Client{ID: c.id, Address: c.address}, true)
			probe.Subscribed(time.Now(), evidence.Subscription{Client: c.id, Filter: "own/#"})
			ctx, cancel := context.WithTimeout(t.Context(), time.Second) // less than a poll's interval
			defer cancel()
			a.Follow(ctx)
			require.Equal(t, c.complete, snapshotNow(a.store).Coverage.Subscriptions.Complete, c.id)
		})
	}
}

func TestFollowIsPolite(t *testing.T) {
	for delay, want := range map[time.Duration][]int{0: {0, 2, 6, 14, 29, 44, 59, 59}, 3 * time.Second: {0, 30, 59}} {
		synctest.Test(t, func(t *testing.T) {
			var seconds []int
			fake, start := fakeAPIs(t)["emqx"], time.Now()
			a := apiOn(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/api/v5/clients" {
					seconds = append(seconds, int(time.Since(start).Seconds()))
					time.Sleep(delay)
				}
				fake.ServeHTTP(w, r)
			}), APIOptions{})
			ctx, cancel := context.WithTimeout(t.Context(), 59500*time.Millisecond)
			defer cancel()
			require.NoError(t, a.Load(ctx))
			a.Follow(ctx)
			require.Equal(t, want, seconds)
			require.Empty(t, snapshotNow(a.store).Coverage.Gaps)
		})
	}
}

func FuzzAPI(f *testing.F) {
	fakes := fakeAPIs(f)
	for name, fake := range fakes {
		for key, body := range fake {
			f.Add(name, key, body)
		}
	}
	f.Fuzz(func(t *testing.T, name, key, body string) {
		if fake := maps.Clone(fakes[name]); fake != nil {
			fake[key] = body
			synctest.Test(t, func(t *testing.T) {
				a := apiOn(t, fake, APIOptions{})
				_ = a.Load(t.Context())
				requireSane(t, snapshotNow(a.store))
			})
		}
	})
}

// BenchmarkAPI polls an EMQX that has 100,000 subscriptions, with full client rows.
func BenchmarkAPI(b *testing.B) {
	const subscriptions = 100_000
	_, rest, _ := strings.Cut(strings.Join(strings.Fields(sample(b, "emqx/clients.constructed.json")), ""), `"historian",`)
	rest, _, _ = strings.Cut(rest, "}")
	for _, clients := range []int{10_000, 100_000} {
		fake := fakeAPI{}
		paged := func(path string, n int, row func(int) string) {
			for page := range n / emqxPageSize {
				rows := make([]string, emqxPageSize)
				for i := range rows {
					rows[i] = row(page*emqxPageSize + i)
				}
				fake[fmt.Sprintf("/api/v5/%s?page=%d&", path, page+1)] = fmt.Sprintf(`{"data":[%s],"meta":{"hasnext":%t}}`, strings.Join(rows, ","), (page+1)*emqxPageSize < n)
			}
		}
		paged("clients", clients, func(i int) string { return fmt.Sprintf(`{"clientid":"client-%d",%s}`, i, rest) })
		paged("subscriptions", subscriptions, func(i int) string {
			return fmt.Sprintf(`{"node":"emqx@10.0.0.5","clientid":"client-%d","topic":"site/a/%d/+/telemetry/#","qos":1,"nl":0,"rap":0,"rh":0,"durable":false}`, i%clients, i)
		})
		b.Run(fmt.Sprint(clients, " clients"), func(b *testing.B) {
			for b.Loop() {
				a := apiOn(b, fake, APIOptions{})
				require.NoError(b, a.Load(b.Context()))
				require.Len(b, snapshotNow(a.store).Subscriptions, subscriptions)
			}
		})
	}
}
