package rules

import (
	"fmt"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/show"
)

func init() {
	register(&Rule{
		ID: "retained-replay", Rank: 11,
		Needs: model.Clients,
		Title: "Retained messages are replayed as if they were new",
		What: "A client was sent retained messages on subscribing, on two connections or more. " +
			"HMIs, dashboards, engineering tools, gateways and stock products such as Home Assistant are exempt, as they need the last values. " +
			"It is a warning for a historian or alarm service, and otherwise a note. " +
			"With `--retained`, a retained command is a warning too; a state, a setting or a reply under a command word is none. " +
			"A client of any role that keeps subscribing to a filter that it holds is reported too, which takes only `log_type subscribe`.",
		Why:      "Each reconnect brings a burst of old values, which a collector stores or raises again as if they were new.",
		Evidence: "The collector's deliveries, from a capture or a log that has every message.",
		Fix:      "On MQTT 5, subscribe with Retain Handling 2. On 3.1.1, keep the session, and do not subscribe again when it is resumed.",
		Settings: "`limits.replayed_messages` (3): the least that a snapshot must have.",
		Waiver:   "Set the rule's severity under `rules:`.",
		Check:    retainedReplay,
	})
}

func isCollector(c *model.Client) bool {
	return policy.Role(c.Role) == policy.Historian || policy.Role(c.Role) == policy.Alarm
}

// retainedCommands is one finding for them all, as the broker does not say who sent each.
func retainedCommands(r *model.Retained) model.Finding {
	topics := examples{count: r.Commands, first: r.CommandTopics[:min(len(r.CommandTopics), 3)]}
	f := model.Finding{
		Severity: model.Warning, Filter: r.CommandTopics[0],
		Message:  "a command is retained on " + topics.String() + ", so a device may carry it out again each time it subscribes",
		Evidence: []string{"retained: " + show.List(r.CommandTopics, len(r.CommandTopics))},
	}
	f.Advise(do("Turn Retain off where these commands are published."),
		do("An empty retained message clears each old one. The devices get that too, so first make sure that they ignore it."))
	return f
}

func retainedReplay(p *Pass) {
	if p.Retained != nil && len(p.Retained.CommandTopics) > 0 {
		p.Report(retainedCommands(p.Retained))
	}
	resubscribeLoops(p)
	var unseen examples
	for c := range p.Others() {
		switch role := policy.Role(c.Role); {
		case role == policy.HMI || role == policy.Dashboard || role == policy.Engineering || role == policy.Gateway:
		case productOf(c).KeepsStates && !isCollector(c):
		case c.Snapshots >= 2 && c.RetainedMessages >= uint64(c.Snapshots*p.Policy.Limits.ReplayedMessages):
			f := model.Finding{
				Severity: model.Info, Client: c.Name(), Evidence: describe(c),
				Message: fmt.Sprintf("%s was sent the retained snapshot on %s: %s and %s in all",
					c.Name(), show.Plural(c.Snapshots, "connection"), show.Plural(c.RetainedMessages, "message"), show.Bytes(float64(c.RetainedBytes))),
			}
			if isCollector(c) {
				f.Severity = model.Warning
			}
			p.Report(f)
		case isCollector(c) && !c.DeliveriesSeen:
			unseen.add(c.Name())
		case isCollector(c):
			p.Needs(model.Deliveries)
		}
	}
	if unseen.count > 0 {
		p.Unseen("The deliveries to %s are out of sight.", unseen).
			Then(p.captureStep("Capture its port, with --sniff IFACE.", "The capture must show its connection from the start, without TLS."))
	}
}
