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
		What: "Connected clients whose IDs differ only in a number or a random suffix hold the same wide filter outside a `$share` group. " +
			"Wide is ending in `#`, or matching 10 topics or more. " +
			"HMIs, dashboards, gateways, Sparkplug hosts and filters for commands or config are exempt, as each needs all. " +
			"It is a warning from `busy_rate` up, and otherwise, or if approved, a note.",
		Why:      "Adding an instance multiplies the broker's work instead of dividing the service's.",
		Evidence: "Every subscription.",
		Fix:      "If they share the work, put `$share/GROUP/` before the filter. If each needs everything, approve the filter in the policy.",
		Settings: "`limits.busy_rate` (100 messages a second).",
		Waiver:   "An approval under `wildcards:`.",
		Check:    duplicateConsumers,
	})
}

const wideTopics = 10

func duplicateConsumers(p *Pass) {
	holders := make(map[string]int32, len(p.Subscriptions))
	for sub := range p.Held() {
		holders[sub.Path()]++
	}
	byFilter := map[string][]*model.Subscription{}
	var filters []string
	for sub, c := range p.Held() {
		path := sub.Path()
		if holders[path] < 2 || !p.couldBeShared(sub, c) {
			continue
		}
		byFilter[path] = append(byFilter[path], sub)
		if len(byFilter[path]) == 2 {
			filters = append(filters, path)
		}
	}
	for _, filter := range filters {
		p.reportInstances(byFilter[filter])
	}
}

// couldBeShared reports whether a filter is wide, and its holder need not get all of it.
func (p *Pass) couldBeShared(sub *model.Subscription, c *model.Client) bool {
	wide := topic.IsOpenEnded(sub.Filter) || sub.Load != nil && sub.Load.Topics >= wideTopics
	if !wide || c.Offline() || c.ID == "" || topic.IsSystem(sub.Filter) || topic.IsSparkplug(sub.Filter) {
		return false
	}
	switch policy.Role(c.Role) {
	case policy.HMI, policy.Dashboard, policy.Gateway:
		return false
	}
	return p.Policy.Classify(sub.Filter)&(policy.Command|policy.Config) == 0 // each device must get a group command
}

// reportInstances reports each service that holds one filter more than once.
func (p *Pass) reportInstances(subs []*model.Subscription) {
	byService := map[string]*examples{}
	others := map[string][]*model.Subscription{} // by service, after its first
	var firsts []*model.Subscription
	for _, sub := range subs {
		service := serviceOf(sub.Client)
		if byService[service] == nil {
			byService[service] = new(examples)
			firsts = append(firsts, sub)
		} else {
			others[service] = append(others[service], sub)
		}
		byService[service].add(sub.Client)
	}
	for _, sub := range firsts {
		service := serviceOf(sub.Client)
		instances := byService[service]
		if instances.count < 2 || service == "" || service == "auto" { // Mosquitto's name for the nameless
			continue
		}
		f := p.findingOn(sub, model.Info)
		f.Evidence = append(f.Evidence, presumedAmong(others[service]...)...)
		f.Message = fmt.Sprintf("%s of %s (%s) each hold %s, at %s each",
			show.Plural(instances.count, "instance"), service, instances, sub.Filter, sub.Words())
		if sub.Value() >= p.Policy.Limits.BusyRate {
			f.Severity = warnUnlessApproved(sub)
		}
		p.Report(f)
	}
}

const separators, digits = "-_.:/ ", "0123456789"

// serviceOf takes off the end of an ID what tells instances apart.
func serviceOf(id string) string {
	for {
		end := strings.LastIndexAny(id, separators)
		if end < 0 {
			return strings.TrimRight(id, digits)
		}
		head := id[:end]
		previous := head[strings.LastIndexAny(head, separators)+1:]
		if !isInstanceSuffix(previous, id[end+1:]) {
			return id
		}
		id = head
	}
}

// isInstanceSuffix reports whether the last part of an ID looks counted or random.
func isInstanceSuffix(previous, last string) bool {
	isHex := len(last) >= 4 && strings.Trim(last, "abcdef") == ""
	if len(last) <= 1 || strings.ContainsAny(last, digits) || isHex {
		return true
	}
	// A pod's suffix follows a hash, and Telegraf's is of mixed case.
	afterHash := len(previous) >= 6 && strings.ContainsAny(previous, digits) && strings.Trim(previous, digits+"abcdef") == ""
	mixedCase := strings.ContainsFunc(last[1:], unicode.IsUpper) && last != strings.ToUpper(last)
	return len(last) == 5 && (afterHash || mixedCase)
}
