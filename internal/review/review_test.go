package review

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/audit"
	"mqttaudit/rules"
)

var noon = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)

// held maps "client filter" to a rate.
type held map[string]float64

func result(end time.Time, subs held) *audit.Result {
	r := &audit.Result{Snapshot: audit.Snapshot{Start: end.Add(-10 * time.Second), End: end, Branches: []audit.Branch{{Filter: "#", Measured: true}}}}
	r.Totals.Seconds, r.Coverage.Subscriptions.Complete = 10, true
	for name, rate := range subs {
		client, filter, _ := strings.Cut(name, " ")
		r.Subscriptions = append(r.Subscriptions, audit.Subscription{Client: client, Filter: filter, Since: r.Start, Draw: audit.Draw{Rate: &rate, Basis: audit.Estimated}})
	}
	return r
}

func TestBetween(t *testing.T) {
	lowerBound := func(r *audit.Result) { r.Subscriptions[0].Basis = audit.AtLeast }
	for name, c := range map[string]struct {
		before, after held
		adjust        func(before, after *audit.Result)
		want          []string
	}{
		"nothing":            {held{"a x/#": 100}, held{"a x/#": 130, "b x/y": 5}, nil, nil},
		"new and gone":       {held{"a x/#": 1}, held{"b x/#": 1}, nil, []string{"new b x/#", "gone a x/#"}},
		"added beside":       {held{"a x/y/#": 1}, held{"a x/y/#": 1, "a x/#": 1}, nil, []string{"new a x/#"}},
		"widened from two":   {held{"a x/y/#": 1, "a x/z/+": 1}, held{"a x/#": 2}, nil, []string{"widened a x/#"}},
		"widened from exact": {held{"a x/y": 1}, held{"a x/+": 2}, nil, []string{"widened a x/+"}},
		"narrowed to two":    {held{"a #": 9}, held{"a x/#": 2, "a y/#": 1}, nil, []string{"narrowed a x/#", "narrowed a y/#"}},
		"shared":             {held{"a x/#": 1}, held{"a $share/g/x/#": 1}, nil, []string{"new a $share/g/x/#", "gone a x/#"}},
		"rate":               {held{"a x/#": 100}, held{"a x/#": 160}, nil, []string{"rate a x/#"}},
		"fell silent":        {held{"a x/#": 10}, held{"a x/#": 0}, nil, []string{"rate a x/#"}},
		"too few messages":   {held{"a x/#": 1}, held{"a x/#": 2.5}, nil, nil},
		"lower bounds":       {held{"a #": 100}, held{"a #": 900}, func(b, a *audit.Result) { lowerBound(b); lowerBound(a) }, []string{"rate a #"}},
		"other branches":     {held{"a #": 100}, held{"a #": 900}, func(b, _ *audit.Result) { lowerBound(b); b.Branches[0].Filter = "x/#" }, nil},
		"out of sight":       {held{"a x/#": 1}, nil, func(_, a *audit.Result) { a.Coverage.Subscriptions.Complete = false }, nil},
		"broker lost":        {held{"a x/#": 1}, nil, func(_, a *audit.Result) { a.Broker.Offline = "closed" }, nil},
		"old, but now in sight": {nil, held{"a x/#": 1}, func(b, a *audit.Result) {
			b.Coverage.Subscriptions.Complete, a.Subscriptions[0].Since = false, noon.Add(-time.Hour)
		}, nil},
		"clocks disagree": {held{"a x/#": 1}, held{"b y/#": 1}, func(b, a *audit.Result) { b.End = a.End }, []string{"new b y/#", "gone a x/#"}},
	} {
		t.Run(name, func(t *testing.T) {
			before, after := result(noon, c.before), result(noon.Add(time.Hour), c.after)
			if c.adjust != nil {
				c.adjust(before, after)
			}
			var got []string
			for _, change := range Of([]*Record{Between(before, after)}, nil).Changes {
				got = append(got, string(change.Change)+" "+change.Client+" "+change.Filter)
			}
			require.Equal(t, c.want, got)
		})
	}
}

func TestOwnersComeFromThisBrokersPolicy(t *testing.T) {
	r := result(noon, held{"a x/#": 1})
	r.Broker.URL, r.Subscriptions[0].Approval = "mqtt://Plant-A:1883", &audit.Approval{Client: "a", Filter: "x/#", Owner: "stored", Purpose: "p"}
	owner := func(policy *rules.Policy) string {
		return Of([]*Record{Between(r, r)}, policy).Wildcards[0].OwnerName()
	}
	require.Equal(t, "stored", owner(nil))
	policy := rules.NewPolicy()
	require.Empty(t, owner(policy))
	policy.Wildcards = []rules.WildcardEntry{{Client: "*", Filter: "#", Owner: "current", Purpose: "p"}}
	policy.Settings.Broker = "plant-a"
	require.Equal(t, "current", owner(policy))
	policy.Settings.Broker = "plant-b"
	require.Equal(t, "stored", owner(policy))
}
