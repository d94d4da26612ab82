package rules

import (
	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/topic"
)

func init() {
	register(&Rule{
		ID: "historian-clean-session", Rank: 7,
		Needs: model.Clients,
		Title: "A historian's session ends with its connection",
		What: "A historian has Clean Session set (MQTT 3), or a Session Expiry of 0 (MQTT 5). Sparkplug hosts and `$share` members are exempt. " +
			"It is a warning, or a note if the role is only guessed from the client ID.",
		Why:      "The broker queues nothing while it is away, so each reconnect loses samples.",
		Evidence: "Its connect, from a log, an admin API or a capture, and its filters. A log does not give an MQTT 5 client's Session Expiry.",
		Fix: "Give it a fixed client ID and turn Clean Session off. On MQTT 5, turn Clean Start off and set a Session Expiry longer than its longest outage. " +
			"The broker then queues its QoS 1 messages, up to its queue limit.",
		Settings: "`role: historian` under `clients`.",
		Waiver:   "Give the client another role, or set the rule's severity under `rules:`.",
		Check:    historianCleanSession,
	})
}

func historianCleanSession(p *Pass) {
	exempt, records := map[*model.Client]bool{}, map[*model.Client]bool{}
	for sub, c := range p.Held() {
		if policy.Role(c.Role) == policy.Historian {
			exempt[c] = exempt[c] || topic.Claims(sub.Filter) || topic.IsSparkplug(sub.Filter)
			records[c] = records[c] || !topic.IsSystem(sub.Filter)
		}
	}
	var unknown, mayBeExempt examples
	for c := range p.Others() {
		filtersKnown := c.AllSubscriptionsSeen || p.Coverage.Subscriptions.Complete
		switch {
		case policy.Role(c.Role) != policy.Historian || c.Offline() || exempt[c]:
		case filtersKnown && !records[c]: // such as a collector that only publishes
		case c.Persistent == nil:
			unknown.add(c.Name())
		case *c.Persistent:
		case !filtersKnown && !p.nobodyIsExempt():
			mayBeExempt.add(c.Name())
		default:
			p.Report(cleanSession(c))
		}
	}
	if unknown.count > 0 {
		p.Unseen("It is not known whether the broker keeps the session of %s.", unknown).Then("Check the Session Expiry in the client's own settings.")
	}
	if mayBeExempt.count > 0 {
		p.Unseen("The broker keeps no session for %s, which is right only for a Sparkplug host or a $share member.", mayBeExempt).
			ThenSee(p.Coverage.Subscriptions, p.Broker.Advice.Subscriptions)
	}
}

// nobodyIsExempt reports whether the broker has neither a shared subscription nor Sparkplug traffic.
func (p *Pass) nobodyIsExempt() bool {
	shared, counted := p.Broker.Counters[model.StatShared]
	return counted && shared == 0 && p.Sparkplug == nil && p.Reach(p.Measured(), "spBv1.0/#") == model.Estimated
}

func cleanSession(c *model.Client) model.Finding {
	setting := "connected with Clean Session set"
	fix := "Give it a fixed client ID, and turn Clean Session off."
	if c.Protocol == "5" {
		fix = "Give it a fixed client ID, turn Clean Start off, and set a Session Expiry longer than its longest outage."
		setting = "connected with a Session Expiry of 0"
	}
	f := model.Finding{
		Severity: model.Warning, Client: c.Name(), Evidence: append([]string{setting}, describe(c)...),
		Message: c.Name() + " keeps no session, so each reconnect loses samples", Fix: fix,
	}
	if c.RoleGuessed {
		f.Severity = model.Info
		f.Message += guessedRole
	}
	return f
}
