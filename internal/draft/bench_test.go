package draft

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// device is the i-th gateway of a site, and its line in today's rules.
type device func(i int, branch string) (client, string)

func gateway(i int, branch string) client {
	return client{id: fmt.Sprint("gw-", i), holds: []string{branch + "/setpoint"}, publishes: []string{branch + "/telemetry/x"}}
}

var devices = map[string]device{
	"own logins": func(i int, branch string) (client, string) {
		c := gateway(i, branch)
		return c, anything(c.id)
	},
	"own branches": func(i int, branch string) (client, string) {
		c := gateway(i, branch)
		return c, "user " + c.id + "\ntopic readwrite " + branch + "/#\n"
	},
	"one login": func(i int, branch string) (client, string) {
		c := gateway(i, branch)
		c.user = "fleet"
		return c, onlyOnce(i, anything("fleet"))
	},
	"one login with many rules": func(i int, branch string) (client, string) {
		c := gateway(i, branch)
		c.user = "fleet"
		return c, onlyOnce(i/200, "user fleet\ntopic readwrite "+strings.Replace(branch, "dev", "+/", 1)+"\ntopic readwrite site/#\n")
	},
	"one topic": func(i int, branch string) (client, string) {
		c := gateway(i, branch)
		c.publishes = []string{"site/events"}
		return c, anything(c.id)
	},
	"wide branches": func(i int, _ string) (client, string) {
		c := client{id: fmt.Sprint("gw-", i), holds: []string{"site/+/setpoint"}}
		for k := range 2 {
			c.publishes = append(c.publishes, fmt.Sprintf("site/tag%d-%d/value", k, i))
		}
		return c, anything(c.id)
	},
	"HMIs": func(i int, branch string) (client, string) {
		c := gateway(i, branch)
		if i%10 == 0 {
			c = client{id: fmt.Sprint("hmi-", i), holds: []string{"site/+/+/telemetry/x", branch + "/+/status"}}
		}
		return c, anything(c.id)
	},
}

func onlyOnce(i int, rules string) string {
	if i > 0 {
		return ""
	}
	return rules
}

// largeSite also has a historian that holds a filter for each device.
func largeSite(n int, each device) scene {
	sc := scene{policy: `clients: [{id: "gw-*", role: gateway}, {id: "hmi-*", role: hmi}, {id: historian, role: historian}]`}
	historian := client{id: "historian"}
	var rules strings.Builder
	for i := range n {
		branch := fmt.Sprintf("site/area%d/dev%d", i%100, i)
		c, lines := each(i, branch)
		sc.clients = append(sc.clients, c)
		historian.holds = append(historian.holds, branch+"/telemetry/x")
		rules.WriteString(lines)
	}
	sc.clients, sc.rules = append(sc.clients, historian, client{id: "hmi-main"}), rules.String()+anything("historian", "hmi-main")
	return sc
}

func BenchmarkLargeSite(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(devices)) {
		for _, n := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				in := largeSite(n, devices[name]).input(b)
				for b.Loop() {
					d, err := Make(in)
					require.NoError(b, err)
					require.NotEmpty(b, d.Apply)
				}
			})
		}
	}
}
