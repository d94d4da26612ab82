package readertest

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader"
)

// FakeAPI gives the reply whose key is the longest start of the request's URI.
// A reply is a body, or a status that comes with a body not to be repeated.
type FakeAPI map[string]string

// SecretBody must never reach a message.
const SecretBody = "s3cret-body"

func (f FakeAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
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
		http.Error(w, SecretBody, status)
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

// Polled is the snapshot after one poll.
func Polled(t *testing.T, h http.Handler) *model.Snapshot {
	t.Helper()
	a := APIOn(t, h, sysreader.APIOptions{})
	require.NoError(t, a.Load(t.Context()))
	return SnapshotNow(a.Store)
}

// API is a source and the store that it writes to.
type API struct {
	*sysreader.API
	Store *evidence.Store
}

// APIOn sends every request to a handler.
func APIOn(t testing.TB, h http.Handler, o sysreader.APIOptions) API {
	o.URL = cmp.Or(o.URL, "127.0.0.1")
	o.Transport = inProcess{h}
	store := evidence.NewStore()
	a, err := sysreader.NewAPI(store, o)
	require.NoError(t, err)
	return API{a, store}
}

// CheckAPI tests what every product's API must do. Root is the path that its endpoints share.
func CheckAPI(t *testing.T, product, root string, good FakeAPI) {
	t.Run("is found below any prefix", func(t *testing.T) {
		for _, prefix := range []string{"", "/behind/proxy"} {
			for _, path := range []string{"", "/", root, root + "/", "/#/dashboard"} {
				synctest.Test(t, func(t *testing.T) {
					a := APIOn(t, http.StripPrefix(prefix, good), sysreader.APIOptions{URL: "http://127.0.0.1" + prefix + path})
					require.NoError(t, a.Load(t.Context()), prefix+path)
					require.Equal(t, product, SnapshotNow(a.Store).Broker.Product)
				})
			}
		}
	})
	t.Run("a bad reply loses nothing or is not complete", func(t *testing.T) {
		want := SortedHeld(Polled(t, good))
		for key, body := range good {
			for _, bad := range []string{"", "null", "{}", `{"data":null,"items":null}`, body[:len(body)/2], "204", "401", "404", "500"} {
				synctest.Test(t, func(t *testing.T) {
					s := pollWithReply(t, good, key, bad)
					if s.Coverage.Subscriptions.Complete {
						require.Equal(t, want, SortedHeld(s), "%s %.20s", key, bad)
					}
				})
			}
		}
	})
}

// FuzzAPI replaces one reply at a time.
func FuzzAPI(f *testing.F, good FakeAPI) {
	for key, body := range good {
		f.Add(key, body)
	}
	f.Fuzz(func(t *testing.T, key, body string) {
		synctest.Test(t, func(t *testing.T) { RequireSane(t, pollWithReply(t, good, key, body)) })
	})
}

// pollWithReply is the snapshot after one poll, which may fail.
func pollWithReply(t *testing.T, good FakeAPI, key, reply string) *model.Snapshot {
	fake := maps.Clone(good)
	fake[key] = reply
	a := APIOn(t, fake, sysreader.APIOptions{})
	_ = a.Load(t.Context())
	return SnapshotNow(a.Store)
}

// RequireAuthorization checks that a poll works when every request must have this header.
func RequireAuthorization(t *testing.T, fake FakeAPI, o sysreader.APIOptions, header string) {
	t.Helper()
	guarded := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != header {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fake.ServeHTTP(w, r)
	})
	require.NoError(t, APIOn(t, guarded, o).Load(t.Context()))
}

// RequireNoEvidence checks that an empty listing completes nothing.
func RequireNoEvidence(t *testing.T, empty FakeAPI) {
	t.Helper()
	s := Polled(t, empty)
	require.Empty(t, s.Clients)
	require.False(t, s.Coverage.Subscriptions.Complete || s.Coverage.Clients.Complete || s.Coverage.Refusals.Complete)
}
