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

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/snapshot"
	"mqttaudit/internal/wire"
	"mqttaudit/rates"
)

func TestFixtures(t *testing.T) {
	for _, rule := range All() {
		t.Run(rule.ID, func(t *testing.T) {
			for _, s := range rule.Sections() {
				require.NotEmpty(t, s.Text, s.Name)
			}
			archive, err := txtar.ParseFile(filepath.Join("testdata", rule.ID+".txtar"))
			require.NoError(t, err)
			require.Empty(t, archive.Comment, "it is in no scene")
			require.NotZero(t, rule.Needs)
			var statuses []model.Status
			for _, file := range archive.Files {
				sc, err := parseScene(file.Data)
				require.NoError(t, err, file.Name)
				statuses = append(statuses, sc.Status)
				t.Run(file.Name, func(t *testing.T) { sc.run(t, rule) })
			}
			require.Subset(t, statuses, []model.Status{model.Fail, model.Pass}, "one must fire, and one nearly")
			require.True(t, slices.Contains(statuses, model.Partial) || slices.Contains(statuses, model.NotChecked), "one must lack evidence")
		})
	}
}

func (sc *scene) policy(t *testing.T) *policy.Policy {
	text, err := yaml.Marshal(sc.Policy)
	require.NoError(t, err)
	site, err := policy.Parse(text, IDs())
	require.NoError(t, err)
	return site
}

func (sc *scene) run(t *testing.T, rule *Rule) {
	s, err := sc.snapshot()
	require.NoError(t, err)
	result := Judge(s, sc.policy(t))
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

func TestBadFixturesFail(t *testing.T) {
	for _, text := range []string{
		"status: fail", "status: passes", "says: x", "status: pass\nfindngs: []",
		"status: pass\ntraffic: [a/x ten 1]", "status: pass\ntraffic: [a/x 10]",
		"status: pass\nsubs: [a b 0]", "status: pass\nsubs: [a b 0 9x]", "status: pass\nsubs: [a b 3 ?]",
		"status: pass\nevidence: {coverge: {}}", "status: pass\nclients: {a: {takeover: 3}}",
	} {
		sc, err := parseScene([]byte(text))
		if err == nil {
			_, err = sc.snapshot()
		}
		require.Error(t, err, text)
	}
}

// healthy has every fact complete, and nothing wrong.
func healthy(t *testing.T) (*model.Snapshot, *policy.Policy) {
	sc := scene{Traffic: []string{"site/a/t 10 1", "spBv1.0/g/NDATA/n 1 0"}, Subs: []string{"historian site/a/t 1 1h"}, Expected: []string{"site/#"}}
	s, err := sc.snapshot()
	require.NoError(t, err)
	whole := model.Visibility{Complete: true}
	s.Coverage.Connects, s.Coverage.Drops, s.Coverage.Deliveries = whole, whole, whole
	s.Coverage.Access, s.Access = whole, new(model.AccessReview)
	s.Intake.Logged = true
	s.Sparkplug = &model.Sparkplug{Nodes: []model.EdgeNode{{Group: "g", Node: "n"}}}
	s.Clients[0].Persistent = new(true)
	s.Subscriptions[0].Delivery = &model.Delivery{Seen: true, Counted: true}
	s.Clients[0].DeliveriesSeen, s.Clients[0].Protocol = true, "3.1.1"
	site, err := policy.Parse([]byte("clients: [{id: historian, role: historian}]\nexpect: [{filter: site/#, every: 1m}]"), IDs())
	require.NoError(t, err)
	return s, site
}

func TestNoRulePassesWithoutWhatItNeeds(t *testing.T) {
	s, site := healthy(t)
	for _, c := range Judge(s, site).Checks {
		require.Equal(t, model.Pass, c.Status, c)
	}
	c := &s.Coverage
	for fact, v := range map[model.Facts]*model.Visibility{
		model.Clients: &c.Clients, model.Subscriptions: &c.Subscriptions, model.Refusals: &c.Refusals,
		model.Connects: &c.Connects, model.Drops: &c.Drops, model.Traffic: &c.Traffic,
	} {
		*v = model.Visibility{} // with no words, which must not matter
		for _, check := range Judge(s, site).Checks {
			if Find(check.Rule).Needs.Has(fact) {
				require.False(t, check.Complete, check.Rule)
				require.NotEqual(t, model.Pass, check.Status, check.Rule)
			}
		}
		v.Complete = true
	}
}

func TestEveryCoreRuleOffIsNoAllClear(t *testing.T) {
	s, site := healthy(t)
	site.Rules = policy.Levels{"unknown-client": model.Off}
	r := Judge(s, site)
	require.Equal(t, "Clear: no findings; 1 core check turned off", r.Verdict())
	site.Rules = policy.Levels{"unknown-client": model.Off, "broad-filter": model.Off, "suback-rejected": model.Off, "historian-qos0": model.Off}
	site.Rules["missing-client"], site.Rules["silent-branch"], site.Rules["not-delivered"] = model.Off, model.Off, model.Off
	require.Equal(t, model.Incomplete, Judge(s, site).Outcome)
}

func TestJudgeLeavesTheSnapshotAlone(t *testing.T) {
	s, site := healthy(t)
	before, err := json.Marshal(s)
	require.NoError(t, err)
	require.Equal(t, "historian", Judge(s, site).Clients[0].Role)
	after, err := json.Marshal(s)
	require.NoError(t, err)
	require.JSONEq(t, string(before), string(after))
}

// BenchmarkJudge runs every rule over 100,000 subscriptions and 100,000 topics.
func BenchmarkJudge(b *testing.B) {
	const n = 100_000
	name := func(i int) string {
		return fmt.Sprintf("site/a%d/line%d/%s/unit%d/t%d", i%5, i/5%20, []string{"telemetry", "state"}[i/100%2], i/200%50, i/10_000)
	}
	meter, store := rates.NewMeter(n), evidence.NewStore()
	var l evidence.Listing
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
		l.Subscriptions = append(l.Subscriptions, evidence.Subscription{Client: id, Filter: filter, QoS: new(i % 2)})
	}
	meter.Tick(now, time.Second)
	api := store.Source("api", evidence.Poll)
	api.Branch(model.Branch{Filter: "#", Measured: true})
	api.List(now, l)
	site, err := policy.Parse([]byte(`
clients: [{id: "historian-*", role: historian}, {id: "hmi-*", role: hmi}]
wildcards: [{client: "historian-*", filter: "site/#", owner: OT, purpose: Record}]`), IDs())
	require.NoError(b, err)
	s := snapshot.Take(store, snapshot.Options{Start: now, Now: now, Meter: meter, Top: 1000})
	for b.Loop() {
		Judge(s, site)
	}
}

func TestOneSnapshotGivesOneResult(t *testing.T) {
	sc := scene{Subs: []string{"a Site/+/temp 0 1h", "b /hall/# 0 1h", "c hall/+/tmep 0 1h"}}
	for _, root := range []string{"site", "hall", "yard", "roof", "dock"} {
		sc.Traffic = append(sc.Traffic, root+"/{9}/temp 1 0", root+"/x/deep/temp 1 0")
	}
	site, err := policy.Parse([]byte("{}"), IDs())
	require.NoError(t, err)
	findings := func() []model.Finding {
		s, err := sc.snapshot()
		require.NoError(t, err)
		return Judge(s, site).Findings
	}
	want := findings()
	require.Contains(t, fmt.Sprint(want), "another depth")
	for range 20 {
		require.Equal(t, want, findings())
	}
}

// scenesOf is a rule's fixtures, by name.
func scenesOf(t *testing.T, rule *Rule) map[string]*scene {
	archive, err := txtar.ParseFile(filepath.Join("testdata", rule.ID+".txtar"))
	require.NoError(t, err)
	scenes := map[string]*scene{}
	for _, file := range archive.Files {
		scenes[file.Name], err = parseScene(file.Data)
		require.NoError(t, err)
	}
	return scenes
}

func TestAFindingOnAPresumedSubscriptionSaysSo(t *testing.T) {
	for _, rule := range All() {
		for name, sc := range scenesOf(t, rule) {
			s, err := sc.snapshot()
			require.NoError(t, err)
			held := map[[2]string]bool{}
			for _, sub := range s.Subscriptions {
				sub.Presumed = true
				held[[2]string{sub.Client, sub.Filter}] = true
			}
			for _, f := range Judge(s, sc.policy(t)).Findings {
				if f.Rule == rule.ID && held[[2]string{f.Client, f.Filter}] {
					require.Regexp(t, "only presumed", f.Evidence, "%s: %s", rule.ID, name)
				}
			}
		}
	}
}

func TestAnyPresumedPartOfAFindingIsNamed(t *testing.T) {
	sc := scene{
		Traffic: []string{"t/x 100 1", "d/x 50 0"},
		Subs:    []string{"historian t/# 1 ?", "calc-1 # 0 ?", "calc-2 # 0 ?", "dash t/# 0 ?", "dash +/x 0 ?"},
	}
	s, err := sc.snapshot()
	require.NoError(t, err)
	for _, sub := range s.Subscriptions {
		sub.Presumed = sub.Client == "calc-2" || sub.Client == "dash" && sub.Filter == "t/#"
	}
	evidence := map[string][]string{}
	for _, f := range Judge(s, sc.policy(t)).Findings {
		evidence[f.Rule+" "+f.Client] = f.Evidence
	}
	require.Regexp(t, "only presumed.*# of calc-2", evidence["duplicate-consumers calc-1"])
	require.Regexp(t, "only presumed.*t/# of dash", evidence["outdraws-historian dash"])
	require.Regexp(t, "only presumed.*t/# of dash", evidence["overlapping-filters dash"])
	require.NotRegexp(t, "presumed", evidence["outdraws-historian calc-1"])
}
