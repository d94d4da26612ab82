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
		Title: "A collector pulls the retained snapshot on every reconnect",
		What: "A client was sent retained messages on subscribing, on two connections or more. " +
			"HMIs, dashboards, engineering tools and gateways are exempt, as they need the last values. " +
			"It is a warning for a historian or alarm service, and otherwise a note.",
		Why:      "Each reconnect brings a burst of old values, which a collector stores or raises again as if they were new.",
		Evidence: "The collector's deliveries, from a capture or a log that has every message.",
		Fix: "Subscribe with Retain Handling 2, or 1 with a persistent session (MQTT 5). " +
			"On 3.1.1, keep the session and do not subscribe again when it is resumed.",
		Settings: "`limits.replayed_messages` (3): the least that a snapshot must have.",
		Waiver:   "Set the rule's severity under `rules:`.",
		Check:    retainedReplay,
	})
}

func isCollector(c *model.Client) bool {
	return policy.Role(c.Role) == policy.Historian || policy.Role(c.Role) == policy.Alarm
}

func retainedReplay(p *Pass) {
	var unseen examples
	for c := range p.Others() {
		switch role := policy.Role(c.Role); {
		case role == policy.HMI || role == policy.Dashboard || role == policy.Engineering || role == policy.Gateway:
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
		p.Unseen("The deliveries to %s are out of sight: pass a capture with --sniff or --pcap.", unseen)
	}
}
