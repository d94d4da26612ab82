package rules

import (
	"fmt"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

func init() {
	register(&Rule{
		ID: "no-backpressure", Rank: 14,
		Needs: model.Subscriptions,
		Title: "A busy collector sets no Receive Maximum",
		What: "An MQTT 5 client draws `busy_rate` or more at QoS 1 or 2, and left Receive Maximum out. " +
			"It is a warning if more than 100 messages were seen in flight to it at once. " +
			"Otherwise it is a note, and nothing on Mosquitto and EMQX, whose defaults limit it.",
		Why:      "With no limit, a backlog piles up in the collector's memory instead of in the broker's queue, where it could be seen.",
		Evidence: "A capture in which the collector connects.",
		Fix:      "Set Receive Maximum to a few dozen in the client's MQTT settings.",
		Settings: "`limits.busy_rate` (100 messages a second).",
		Waiver:   "Set the rule's severity under `rules:`.",
		Check:    noBackpressure,
	})
}

// manyInFlight is above what any broker that has a default limit allows.
const manyInFlight = 100

func noBackpressure(p *Pass) {
	acknowledges := map[*model.Client]bool{} // and may be busy
	for sub, c := range p.Held() {
		isMQTT3 := c.Protocol != "" && c.Protocol != "5"
		quiet := c.Rate != nil && c.Value() < p.Policy.Limits.BusyRate
		if sub.QoS != nil && *sub.QoS > 0 && !c.Offline() && !isMQTT3 && !quiet {
			acknowledges[c] = true
		}
	}
	var unseen examples
	for c := range p.Others() {
		w := c.Wire
		switch {
		case !acknowledges[c]:
		case w == nil || w.ReceiveMaximum == nil:
			if !p.Broker.LimitsInFlight {
				unseen.add(c.Name())
			}
		case *w.ReceiveMaximum == 0 && (w.MaxUnacked > manyInFlight || !p.Broker.LimitsInFlight):
			f := model.Finding{
				Severity: model.Info, Client: c.Name(), Evidence: describe(c),
				Message: fmt.Sprintf("%s draws %s with no Receive Maximum, and had up to %s in flight",
					c.Name(), c.Words(), show.Plural(w.MaxUnacked, "message")),
			}
			if w.MaxUnacked > manyInFlight {
				f.Severity = model.Warning
			}
			p.Report(f)
		}
	}
	if unseen.count > 0 {
		p.Unseen("The Receive Maximum of %s is out of sight.", unseen).
			Then(p.captureStep("Capture its connect, with --sniff IFACE.", "The capture must show it connect, without TLS."))
	}
}
