package rules

import (
	"fmt"
	"strings"
	"unicode"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

func init() {
	register(&Rule{
		ID: "duplicate-consumers", Rank: 12,
		Needs: model.Subscriptions,
		Title: "Instances of one service each take everything",
		What: "Connected clients whose IDs differ only in a number or a random suffix hold the same wide filter outside a `$share` group. Wide is ending in `#`, or matching 10 topics or more. " +
			"HMIs, dashboards, gateways, Sparkplug hosts and filters for commands or config are exempt, as each needs all. It is a warning from `busy_rate` up, and otherwise, or if approved, a note.",
		Why:      "Adding an instance multiplies the broker's work instead of dividing the service's.",
		Evidence: "Every subscription.",
		Fix:      "If the instances share the work, subscribe with `$share/GROUP/` before the filter. If each must get everything, as a standby does, approve the filter.",
		Settings: "`limits.busy_rate` (100 messages a second).",
		Waiver:   "An approval under `wildcards:`.",
		Check:    duplicateConsumers,
	})
}

const wideTopics = 10

func duplicateConsumers(p *Pass) {
	byFilter := map[string][]*model.Subscription{}
	var filters []string
	for sub, c := range p.Held() {
		role, wide := policy.Role(c.Role), topic.IsOpenEnded(sub.Filter) || sub.Load != nil && sub.Load.Topics >= wideTopics
		if !wide || c.Offline() || c.ID == "" || topic.IsSystem(sub.Filter) || topic.IsSparkplug(sub.Filter) || role == policy.HMI || role == policy.Dashboard || role == policy.Gateway {
			continue
		}
		if p.Policy.Classify(sub.Filter)&(policy.Command|policy.Config) != 0 { // each device must get a group command
			continue
		}
		if byFilter[sub.Filter] = append(byFilter[sub.Filter], sub); len(byFilter[sub.Filter]) == 2 {
			filters = append(filters, sub.Filter)
		}
	}
	for _, filter := range filters {
		byService := map[string]*examples{}
		var firsts []*model.Subscription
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
				f := model.Finding{
					Severity: model.Info, Client: sub.Client, Filter: filter, Evidence: p.evidence(sub),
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

// serviceOf takes off the end of an ID what tells instances apart.
func serviceOf(id string) string {
	const separators, digits = "-_.:/ ", "0123456789"
	for {
		cut := strings.LastIndexAny(id, separators)
		if cut < 0 {
			return strings.TrimRight(id, digits)
		}
		head, last := id[:cut], id[cut+1:]
		previous := head[strings.LastIndexAny(head, separators)+1:]
		hashed := len(previous) >= 6 && strings.ContainsAny(previous, digits) && strings.Trim(previous, digits+"abcdef") == ""
		switch {
		case len(last) <= 1, strings.ContainsAny(last, digits), len(last) >= 4 && strings.Trim(last, "abcdef") == "":
		case len(last) == 5 && (hashed || strings.ContainsFunc(last[1:], unicode.IsUpper) && last != strings.ToUpper(last)): // a pod's or Telegraf's suffix
		default:
			return id
		}
		id = head
	}
}
