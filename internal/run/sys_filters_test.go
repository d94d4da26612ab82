package run

import (
	"fmt"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	rt "mqttaudit/internal/testkit/readertest"
	"mqttaudit/sysreader"
)

func TestSysIsNotAskedForWhereItsRefusalWouldBeCounted(t *testing.T) {
	t.Parallel()
	const deny = "\n" + `{deny, all, subscribe, ["$SYS/#"]}.`
	for _, c := range []struct {
		name, version, rules string
		asks                 bool
	}{
		{"denied", "5.8.9", deny, false},
		{"allowed to its login", "5.8.9", `{allow, {username, "auditor"}, subscribe, ["$SYS/#"]}.` + deny, true},
		{"allowed to its address", "5.8.9", `{allow, {ipaddr, "127.0.0.1"}, all, ["$SYS/#"]}.` + deny, true},
		{"allowed to another address", "5.8.9", `{allow, {ipaddr, "10.0.0.1"}, all, ["$SYS/#"]}.` + deny, false},
		{"denied, and not counted", "5.8.7", deny, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			api := httptest.NewServer(rt.FakeAPI{
				"/api/v5/":                       `{"data":[]}`,
				"/api/v5/authentication":         `[]`,
				"/api/v5/listeners":              `[]`,
				"/api/v5/nodes":                  fmt.Sprintf(`[{"version":%q}]`, c.version),
				"/api/v5/authorization/settings": `{"no_match":"allow"}`,
				"/api/v5/authorization/sources":  fmt.Sprintf(`{"sources":[{"type":"file","rules":%q}]}`, c.rules),
				"/api/v5/metrics": `[{"packets.subscribe.error":0,"authorization.deny":0,"packets.publish.auth_error":0,"packets.subscribe.received":1,
					"packets.suback.sent":1,"delivery.dropped.queue_full":0,"delivery.dropped.too_large":0}]`,
			})
			defer api.Close()
			config := Config{Endpoint: endpointAt(t, api.Listener.Addr().String())} // it does not connect
			config.Endpoint.Username = "auditor"
			config.API = &sysreader.APIOptions{URL: api.URL}
			r := newRun(t, config)
			require.NoError(t, r.Load(t.Context()))
			require.Equal(t, c.asks, len(r.newProbe().SysFilters) > 0)
		})
	}
}
