package review

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/policy"
)

func TestARandomIDIsFollowed(t *testing.T) {
	site, err := policy.Parse([]byte(`
username: audit
clients: [{id: "nodered_*"}, {id: "gw-*"}]
wildcards: [{client: "nodered_*", filter: "cmd/%c/#", owner: OT, purpose: Flows}]`), nil)
	require.NoError(t, err)
	day := func(n int) time.Time { return noon.AddDate(0, 0, n) }
	rec := &Record{Now: Period{From: day(0), To: day(7), Looked: true}, Before: Period{Complete: true}, Reference: day(0)}
	hold := func(client, user, filter string, from, until int) {
		h := Held{Client: client, User: user, Filter: filter, Since: day(from), Appeared: day(from), LastSeen: day(until), SeenBefore: from < 0, SeenNow: true}
		h.InSight = until == 7
		if !h.InSight {
			h.Gone = day(until)
		}
		rec.Subscriptions = append(rec.Subscriptions, h)
	}
	hold("nodered_aaaaa111", "flows", "cmd/nodered_aaaaa111/#", -3, 2)
	hold("nodered_bbbbb222", "flows", "cmd/nodered_bbbbb222/#", 2, 4)
	hold("nodered_ccccc333", "flows", "cmd/nodered_ccccc333/#", 5, 7)
	hold("nodered_ddddd444", "flows", "cmd/nodered_ddddd444/#", 6, 7) // beside the last
	hold("nodered_eeeee555", "eng", "cmd/nodered_eeeee555/#", 3, 7)
	hold("gw-1", "gw", "a/+", -3, 2)
	hold("gw-2", "gw", "a/+", 3, 7)
	for n, id := range []string{"mqttaudita", "mqttauditb", "mqttauditc"} {
		hold(id, "audit", "#", 2*n+1, 2*n+2)
		hold(id+"x", "eng", "#", 2*n+1, 2*n+2)
	}
	r := Of([]*Record{rec}, site)
	var changes []string
	for _, c := range r.Changes {
		changes = append(changes, string(c.Change)+" "+c.Client)
	}
	require.ElementsMatch(t, []string{"new nodered_ddddd444", "new nodered_eeeee555", "new gw-2", "gone gw-1"}, changes)
	require.Len(t, r.Transient, 1)
	require.Equal(t, "mqttauditcx", r.Transient[0].Client)
}
