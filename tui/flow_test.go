package tui

import (
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
)

// faultyFlow has a link of each kind, and a client that is missing.
func faultyFlow() *model.Result {
	r := plant()
	r.Clients[2].Publishes = []model.Published{{Branch: "site/press/#", Messages: 10, Inferred: true}}
	r.Findings = append(r.Findings,
		model.Finding{Rule: "suback-rejected", Severity: model.Error, Client: "hmi-9", Filter: "site/paint/line0/+"},
		model.Finding{Rule: "missing-client", Severity: model.Error, Client: "historian-2"})
	return r
}

func TestFlowMarksShowWithoutColour(t *testing.T) {
	drive(Options{}, 80, 24, faultyFlow()).keys("6").golden(t, "flow-faulty")
	drive(Options{}, 140, 24, faultyFlow()).keys("6").golden(t, "flow-wide")
	unmeasured := plant()
	unmeasured.ByBranch = nil
	drive(Options{}, 80, 24, unmeasured).keys("6").golden(t, "flow-unmeasured")
}

func TestFlowOfACrowdFitsOneScreen(t *testing.T) {
	r := crowd(5000)
	for i := range r.Subscriptions {
		r.Subscriptions[i].Filter = "site/press/#"
	}
	r.Findings = nil
	shown := drive(Options{}, 80, 24, r).keys("6").text()
	require.Contains(t, shown, "client-* ×5,000")
	require.NotContains(t, shown, "lines 1-")
}

func TestFlowIsWorkedOutOnlyWhileItShows(t *testing.T) {
	d := drive(Options{}, 80, 24, plant())
	require.Nil(t, d.flow.picture)
	_, first := d.Update(keyPress("6"))
	require.Nil(t, d.flow.picture, "in Update")
	require.Contains(t, d.text(), "Loading")
	_, second := d.Update(keyPress("j"))
	require.Nil(t, second, "while it is under way")
	d.run(first)
	require.Contains(t, d.text(), "historian-1")
	d.keys("1").send(plant())
	require.Nil(t, d.flow.picture)
}
