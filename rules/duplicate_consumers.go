package rules

import (
	"fmt"
	"regexp"
	"strings"

	"mqttaudit/internal/audit"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

func init() {
	register(&Rule{
		ID: "duplicate-consumers", Rank: 12,
		Title: "Instances of one service each take everything",
		What: "Connected clients whose IDs differ only in a number or a random suffix hold the same wide filter outside a `$share` group. Wide is ending in `#`, or matching 10 topics or more. " +
			"HMIs, dashboards, gateways and Sparkplug hosts are exempt, as each needs all. It is a warning from `busy_rate` up, and otherwise, or if approved, a note.",
		Why:      "Adding an instance multiplies the broker's work instead of dividing the service's.",
		Needs:    "Every subscription.",
		Fix:      "If the instances share the work, subscribe with `$share/GROUP/` before the filter. If each must get everything, as a standby does, approve the filter.",
		Settings: "`limits.busy_rate` (100 messages a second).",
		Waiver:   "An approval under `wildcards:`.",
		Check:    duplicateConsumers,
	})
}

// instance is the end of an ID that tells instances apart: numbers, hashes or one letter.
var instance = regexp.MustCompile(`(?i)([-_.:/ ]([a-z]|[a-z]*\d[a-z\d]*|[a-f]{4,}))+$|\d+$`)

const wideTopics = 10

func duplicateConsumers(p *Pass) {
	p.Needs(p.Coverage.Subscriptions)
	byFilter := map[string][]*audit.Subscription{}
	var filters []string
	for sub, c := range p.Held() {
		role, wide := Role(c.Role), topic.IsOpenEnded(sub.Filter) || sub.Load != nil && sub.Load.Topics >= wideTopics
		if !wide || c.Offline() || c.ID == "" || topic.IsSystem(sub.Filter) || isSparkplug(sub.Filter) || role == HMI || role == Dashboard || role == Gateway {
			continue
		}
		if byFilter[sub.Filter] = append(byFilter[sub.Filter], sub); len(byFilter[sub.Filter]) == 2 {
			filters = append(filters, sub.Filter)
		}
	}
	for _, filter := range filters {
		byService := map[string]*examples{}
		var firsts []*audit.Subscription
		for _, sub := range byFilter[filter] {
			service := serviceOf(sub.Client)
			if byService[service] == nil {
				byService[service], firsts = new(examples), append(firsts, sub)
			}
			byService[service].add(sub.Client)
		}
		for _, sub := range firsts {
			service := serviceOf(sub.Client)
			if instances := byService[service]; instances.count > 1 && service != "" && service != "auto" { // Mosquitto's name for the nameless
				f := audit.Finding{
					Severity: audit.Info, Client: sub.Client, Filter: filter, Evidence: p.evidence(sub),
					Message: fmt.Sprintf("%s of %s (%s) each hold %s, at %s each", show.Plural(instances.count, "instance"), service, instances, filter, sub.Words()),
				}
				if sub.Value() >= p.Policy.Limits.BusyRate {
					f.Severity = warnUnlessApproved(sub)
				}
				p.Report(f)
			}
		}
	}
}

func serviceOf(id string) string {
	// Most end in a plain number, which is quicker to take off than to match.
	if stem := strings.TrimRight(id, "0123456789"); !strings.ContainsAny(stem, "0123456789") && stem != id {
		return strings.TrimRight(stem, "-_.:/ ")
	}
	return instance.ReplaceAllString(id, "")
}
