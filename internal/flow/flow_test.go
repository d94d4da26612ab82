package flow

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"mqttaudit/internal/model"
	_ "mqttaudit/internal/testkit/seeded"
	"mqttaudit/rates"
)

type site struct{ model.Result }

// newSite has been measured for ten seconds, with a branch site/a/#, site/b/#… for each rate.
func newSite(branchRates ...uint64) *site {
	s := new(site)
	s.Totals.Seconds = 10
	for i, rate := range branchRates {
		s.ByBranch = append(s.ByBranch, model.BranchTotal{Filter: fmt.Sprintf("site/%c/#", 'a'+i), Sum: rates.Sum{Messages: 10 * rate}})
		s.Totals.Rate += float64(rate)
	}
	return s
}

func (s *site) holds(client, filter string, rate float64) *model.Subscription {
	s.Subscriptions = append(s.Subscriptions, model.Subscription{
		Holding: &model.Holding{Client: client, Filter: filter}, DeliveryRate: model.DeliveryRate{Rate: &rate, Basis: model.Estimated},
	})
	return &s.Subscriptions[len(s.Subscriptions)-1]
}

func (s *site) publishes(client string, p model.Published) {
	s.Clients = append(s.Clients, model.Client{Session: &model.Session{ID: client, Publishes: []model.Published{p}}})
}

func (s *site) warns(rule, client, filter string) {
	s.Findings = append(s.Findings, model.Finding{Rule: rule, Severity: model.Warning, Client: client, Filter: filter})
}

// drawn is each link, as "client branch rate", with what else is true of it.
func drawn(p *Picture, links []Link, clients []Node) (list []string) {
	for _, l := range links {
		text := fmt.Sprintf("%s %s %.4g %s", clients[l.Client].Title(), p.Branches[l.Branch].Title(), l.Rate, l.Mark)
		if l.Inferred {
			text += "inferred"
		}
		list = append(list, strings.TrimSpace(text))
	}
	return list
}

func TestASmallSite(t *testing.T) {
	s := newSite(30, 10)
	s.publishes("gw-1", model.Published{Branch: "site/a/x/#", Messages: 2})
	s.publishes("gw-2", model.Published{Branch: "site/a/y/#", Messages: 1, Inferred: true})
	s.holds("laptop", "site/#", 40)
	s.warns("broad-filter", "laptop", "site/#")
	s.holds("historian", "site/#", 40)
	s.holds("gw-1", "cmd/gw-1/#", 0)
	s.holds("auditor", "#", 40).Self = true
	hmi := s.holds("hmi", "site/+/temp", 4)
	hmi.DeliveredRate, hmi.Delivery = new(3.0), &model.Delivery{Shortfall: &model.Shortfall{Cause: model.Withheld, Topic: "site/b/temp"}}
	s.warns("not-delivered", "hmi", "site/+/temp")

	p := Of(&s.Result, 10)
	require.ElementsMatch(t, []string{"gw-1 site/a/# 20", "gw-2 site/a/# 10 inferred", "not known site/b/# 10"}, drawn(p, p.In, p.Publishers))
	require.ElementsMatch(t, []string{
		"laptop site/a/# 30 not approved", "laptop site/b/# 10 not approved",
		"historian site/a/# 30", "historian site/b/# 10", "hmi site/a/# 3", "hmi site/b/# 1 broken",
	}, drawn(p, p.Out, p.Subscribers))
	require.Contains(t, p.Subscribers, Node{Name: "hmi", Clients: 1, Rate: 3, Mark: Broken})
	require.Equal(t, 1, p.Quiet)
}

func TestABridgeThatIsDownKeepsItsBranch(t *testing.T) {
	s := newSite(5)
	s.Bridges = []model.Bridge{{Name: "hall-b", Topics: []model.BridgeTopic{{Filter: "site/b/#", In: true}}}}
	s.warns("bridge-down", "hall-b", "")
	s.Findings[0].Explains = []model.Consequence{{Rule: "silent-branch", Filter: "site/b/#"}}
	s.holds("historian", "site/#", 5)

	p := Of(&s.Result, 10)
	require.Equal(t, []Node{{Name: "site/a/#", Rate: 5}, {Name: "site/b/#", Mark: Broken}}, p.Branches)
	require.Contains(t, drawn(p, p.In, p.Publishers), "hall-b site/b/# 0 broken")
	require.Equal(t, []string{"historian site/a/# 5"}, drawn(p, p.Out, p.Subscribers))
}

func TestWithNoTrafficTheFiltersGiveTheBranches(t *testing.T) {
	s := new(site)
	for client, filter := range map[string]string{"hmi-1": "site/a/+/temp", "hmi-2": "site/b/#", "laptop": "site/#"} {
		s.holds(client, filter, 0).DeliveryRate = model.DeliveryRate{}
	}
	p := Of(&s.Result, 10)
	require.ElementsMatch(t, []string{"hmi-1 site/a/# 0", "hmi-2 site/b/# 0", "laptop site/a/# 0", "laptop site/b/# 0"}, drawn(p, p.Out, p.Subscribers))
	require.Contains(t, p.Caveats()[0], "No traffic")
}

func fleet(devices int) *site {
	s := newSite(1000, 1000)
	for i := range devices {
		s.holds(fmt.Sprintf("dev-%06d", i), fmt.Sprintf("site/%c/%d/#", 'a'+i%2, i), 0.25)
	}
	return s
}

func TestOneFaultStandsOutOfAFleet(t *testing.T) {
	s := fleet(5000)
	s.warns("unowned-wildcard", "dev-000007", "site/b/7/#")
	require.ElementsMatch(t, []Node{
		{Name: "dev-*", Clients: 4999, Rate: 1249.75}, {Name: "dev-000007", Clients: 1, Rate: 0.25, Mark: Unapproved},
	}, Of(&s.Result, 10).Subscribers)
}

func TestFoldingLosesNoClientRateOrMark(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSite(rapid.SliceOfN(rapid.Uint64Range(1, 99), 1, 12).Draw(t, "branches")...)
		var clients [Broken + 1]int
		rate := 0.0
		for _, id := range rapid.SliceOfNDistinct(rapid.StringMatching(`[g-m]{2}-[0-9]`), 1, 60, rapid.ID).Draw(t, "clients") {
			sub := s.holds(id, rapid.SampledFrom([]string{"#", "site/a/#", "site/+/x"}).Draw(t, "filter"), float64(rapid.IntRange(1, 9).Draw(t, "rate")))
			rate += sub.Value()
			mark := Mark(rapid.IntRange(0, 2).Draw(t, "mark"))
			clients[mark]++
			s.warns([]string{"topic-shape", "broad-filter", "not-delivered"}[mark], id, sub.Filter)
			sub.Delivery = &model.Delivery{Shortfall: &model.Shortfall{}}
		}
		rows := rapid.IntRange(MinRows, 12).Draw(t, "rows")
		p := Of(&s.Result, rows)
		require.LessOrEqual(t, slices.Max([]int{len(p.Publishers), len(p.Branches), len(p.Subscribers)}), rows)
		for _, n := range p.Subscribers {
			clients[n.Mark] -= n.Clients
		}
		require.Zero(t, clients)
		for _, l := range p.Out {
			rate -= l.Rate
		}
		require.InDelta(t, 0, rate, 1e-6)
	})
}

func BenchmarkFleet(b *testing.B) {
	s := fleet(100_000)
	b.ReportAllocs()
	for b.Loop() {
		Of(&s.Result, 11)
	}
}
