package rules

import (
	"fmt"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

func init() {
	register(&Rule{
		ID: "abandoned-session", Rank: 10,
		Needs: model.Subscriptions,
		Title: "An offline session still draws traffic",
		What: "An offline session has a filter that matches live traffic, or a place in a `$share` group. " +
			"It is a note at first, and a warning once the client is known to have been away for `abandoned`.",
		Why:      "The broker queues for a client that may never return, and in a group it takes a share of the messages from the live members.",
		Evidence: "Offline sessions with their filters, from a log, snapshot or admin API, and the traffic.",
		Fix:      "If the client is gone for good, remove its session, and have sessions expire (Mosquitto: `persistent_client_expiration`).",
		Settings: "`limits.abandoned` (24h).",
		Waiver:   "Set the rule's severity under `rules:`.",
		Check:    abandonedSession,
	})
}

func abandonedSession(p *Pass) {
	reported := map[*model.Client]bool{}
	var unknown examples
	var traffic trafficUse
	for sub, c := range p.Held() {
		if c.Connected == nil && len(unknown.first) == 0 {
			unknown.add(c.Name())
		}
		if !c.Offline() || reported[c] {
			continue
		}
		var harm string
		switch group, _ := topic.Split(sub.Filter); {
		case group != "":
			harm = "still holds a place in the share group of " + sub.Filter
		case sub.Value() > 0:
			harm = fmt.Sprintf("its %s still matches %s", sub.Filter, sub.Words())
		case c.Dropping || orZero(c.Queued) > 0:
			harm = "the broker still queues for its " + sub.Filter
		default:
			traffic.add(sub)
			continue
		}
		reported[c] = true
		f := p.findingOn(sub, model.Info)
		f.Fix = "If the client is gone for good, remove its session from the broker."
		f.Message = sub.Client + " is offline, and " + harm
		if away := p.End.Sub(c.Since); !c.Since.IsZero() {
			limit := ""
			if away >= time.Duration(p.Policy.Limits.Abandoned) && !sub.Presumed {
				f.Severity = model.Warning
				limit = fmt.Sprintf(" (limit %s)", p.Policy.Limits.Abandoned)
			}
			f.Message = fmt.Sprintf("%s has been offline for %s%s, and %s", sub.Client, show.Duration(away), limit, harm)
		}
		p.Report(f)
	}
	if unknown.count > 0 {
		p.Unseen("It is not known whether clients such as %s are connected.", unknown).ThenSee(p.Coverage.Clients, p.Broker.Advice.Clients)
	}
	p.needsTrafficOf(traffic)
}
