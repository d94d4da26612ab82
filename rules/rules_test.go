package rules

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/wire"
	"mqttaudit/rates"
)

var now = time.Date(2030, 6, 15, 12, 0, 0, 0, time.UTC)

// scene is a fixture: evidence, a policy and what one rule must make of them.
type scene struct {
	// Traffic is "TOPIC COUNT QOS" over ten seconds. {N} in a topic stands for N
	// topics, and a QoS of - for one that was not sampled.
	Traffic  []string
	Branches []string
	// Subs is "CLIENT FILTER QOS AGE"; an age of ? was not seen, and a QoS of ? is unknown.
	Subs []string
	// Evidence is laid over the Snapshot, in the result's JSON; Clients over each client.
	Evidence map[string]any
	Clients  map[string]map[string]any
	Hidden   bool // the broker counts more than is known
	Seen     bool // every delivery is in sight
	Policy   map[string]any

	Findings []string // "severity client filter"
	Status   model.Status
	Says     string
}

func overlay(t *testing.T, fields map[string]any, onto any) {
	data, err := json.Marshal(fields)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, onto))
}

func (sc *scene) meter() *rates.Meter {
	meter := rates.NewMeter(1000)
	for _, line := range sc.Traffic {
		var pattern, qos string
		var count, n int
		_, _ = fmt.Sscanf(line, "%q %d %s", &pattern, &count, &qos)
		if pattern == "" {
			_, _ = fmt.Sscan(line, &pattern, &count, &qos)
		}
		before, rest, many := strings.Cut(pattern, "{")
		_, _ = fmt.Sscan(strings.Replace(rest, "}", " ", 1), &n)
		_, after, _ := strings.Cut(rest, "}")
		for i := range max(n, 1) * count {
			name := pattern
			if many {
				name = fmt.Sprint(before, i%n, after)
			}
			meter.Counter.Add([]wire.Publish{{Topic: []byte(name), QoS: qos[0] & 3 % 3, PayloadLen: 100, Size: 150}}, qos != "-")
		}
	}
	if sc.Traffic != nil {
		meter.Tick(now, 10*time.Second)
	}
	return meter
}

func (sc *scene) snapshot(t *testing.T) *model.Snapshot {
	state := model.NewState()
	for _, filter := range sc.Branches {
		state.Branch(model.Branch{Filter: filter, Measured: true})
	}
	if sc.Branches == nil && sc.Traffic != nil {
		state.Branch(model.Branch{Filter: "#", Measured: true})
	}
	var l model.Listing
	for _, line := range sc.Subs {
		f := strings.Fields(line)
		sub := model.Subscription{Client: f[0], Filter: f[1]}
		if f[2] != "?" {
			sub.QoS = new(int(f[2][0] - '0'))
		}
		if age := policy.Duration(0); age.Set(f[3]) == nil {
			sub.Since, sub.SinceExact = now.Add(-time.Duration(age)), true
		}
		l.Subscriptions, l.Clients = append(l.Subscriptions, sub), append(l.Clients, model.Client{ID: f[0], Connected: new(true)})
	}
	for name, fields := range sc.Clients {
		c := model.Client{ID: name, Connected: new(true)}
		overlay(t, fields, &c)
		l.Clients = append(l.Clients, c)
	}
	if sc.Hidden {
		l.Omits = "Some are left out."
	} else {
		state.Count(model.Reading{Stat: model.StatRefusals})
	}
	state.Source("test", model.Poll).List(now, l)
	s := state.Snapshot(now.Add(-10*time.Second), now)
	s.Measure(sc.meter(), 0)
	overlay(t, sc.Evidence, s)
	for i := range s.Clients {
		s.Clients[i].DeliveriesSeen = sc.Seen
	}
	return s
}

func TestFixtures(t *testing.T) {
	for _, rule := range All() {
		t.Run(rule.ID, func(t *testing.T) {
			for _, s := range rule.Sections() {
				require.NotEmpty(t, s.Text, s.Name)
			}
			archive, err := txtar.ParseFile(filepath.Join("testdata", rule.ID+".txtar"))
			require.NoError(t, err)
			var statuses []model.Status
			for _, file := range archive.Files {
				var sc scene
				require.NoError(t, yaml.UnmarshalWithOptions(file.Data, &sc, yaml.Strict()), file.Name)
				statuses = append(statuses, sc.Status)
				t.Run(file.Name, func(t *testing.T) { sc.run(t, rule) })
			}
			require.Subset(t, statuses, []model.Status{model.Fail, model.Pass}, "one must fire, and one nearly")
			require.True(t, slices.Contains(statuses, model.Partial) || slices.Contains(statuses, model.NotChecked), "one must lack evidence")
		})
	}
}

func (sc *scene) run(t *testing.T, rule *Rule) {
	text, err := yaml.Marshal(sc.Policy)
	require.NoError(t, err)
	site, err := policy.Parse(text, IDs())
	require.NoError(t, err)
	result := Judge(sc.snapshot(t), site)
	var got []string
	check := result.Checks[slices.IndexFunc(result.Checks, func(c model.Check) bool { return c.Rule == rule.ID })]
	said := check.Reason
	for _, f := range result.Findings {
		if f.Rule == rule.ID {
			got = append(got, strings.TrimSpace(fmt.Sprint(f.Severity, " ", f.Client, " ", f.Filter)))
			said += "\n" + f.Message + "\n" + f.Fix + "\n" + strings.Join(f.Evidence, "\n")
			require.NotEmpty(t, f.Evidence)
		}
	}
	require.ElementsMatch(t, sc.Findings, got)
	require.Equal(t, sc.Status, check.Status, check.Reason)
	require.Contains(t, said, sc.Says)
}

// BenchmarkJudge runs every rule over 100,000 subscriptions and 100,000 topics.
func BenchmarkJudge(b *testing.B) {
	const n = 100_000
	name := func(i int) string {
		return fmt.Sprintf("site/a%d/line%d/%s/unit%d/t%d", i%5, i/5%20, []string{"telemetry", "state"}[i/100%2], i/200%50, i/10_000)
	}
	meter, state := rates.NewMeter(n), model.NewState()
	var l model.Listing
	for i := range n {
		meter.Counter.Add([]wire.Publish{{Topic: []byte(name(i)), PayloadLen: 100, Size: 150}}, true)
		filter := name(i)
		switch i % 10 {
		case 0, 1:
			filter = filter[:strings.LastIndexByte(filter, '/')] + "/#"
		case 2:
			filter = fmt.Sprintf("cmd/device%d/#", i)
		case 3:
			filter = fmt.Sprintf("site/+/+/telemetry/unit%d/t%d", i%50, i%7)
		}
		id := fmt.Sprint([]string{"hmi-", "device-", "historian-", "svc-"}[i/4%4], i/4)
		l.Subscriptions = append(l.Subscriptions, model.Subscription{Client: id, Filter: filter, QoS: new(i % 2)})
	}
	meter.Tick(now, time.Second)
	state.Branch(model.Branch{Filter: "#", Measured: true})
	state.Source("api", model.Poll).List(now, l)
	site, err := policy.Parse([]byte(`
clients: [{id: "historian-*", role: historian}, {id: "hmi-*", role: hmi}]
wildcards: [{client: "historian-*", filter: "site/#", owner: OT, purpose: Record}]`), IDs())
	require.NoError(b, err)
	s := state.Snapshot(now, now)
	s.Measure(meter, 1000)
	for b.Loop() {
		Judge(s, site)
	}
}
