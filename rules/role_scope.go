package rules

import (
	"fmt"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

func init() {
	register(&Rule{
		ID: "role-scope", Rank: 8,
		Needs: model.Subscriptions,
		Title: "A filter draws what its role should not",
		What: "A wildcard brings commands, config or debug output into a historian; telemetry, " +
			"status or debug output into an alarm service; or telemetry at a high rate into a dashboard. " +
			"Branches that the filter itself names are taken to be meant, except for the dashboard. " +
			"It is a warning, or a note if the filter is approved or the role only guessed.",
		Why: "A historian stores commands by accident, an alarm service takes chatter for alarms, " +
			"and a dashboard chokes on raw data when it needed totals.",
		Evidence: "Every subscription, the clients' roles, and the traffic of their filters.",
		Fix:      "Subscribe only to the branches that it needs. `mqttaudit size` proposes filters.",
		Settings: "`categories` (the words for each kind of branch), `limits.dashboard_rate` (50 messages a second).",
		Waiver:   "An approval under `wildcards:`.",
		Check:    roleScope,
	})
}

// scopes is what a role should not draw.
var scopes = map[policy.Role]struct {
	unwanted, unless policy.Category
	words            string
}{
	policy.Historian: {policy.Command | policy.Config | policy.Debug, 0, "commands, config or debug output"},
	policy.Alarm:     {policy.Telemetry | policy.Status | policy.Debug, policy.Alarms, "telemetry, status or debug chatter"},
	policy.Dashboard: {policy.Telemetry, 0, "raw telemetry"},
}

// stray is the traffic that one role should not get from one filter.
type stray struct {
	role     policy.Role
	unwanted policy.Category
	examples
	rate float64
}

func roleScope(p *Pass) {
	type use struct {
		role policy.Role
		path string
	}
	strays := map[use]*stray{}
	var traffic trafficUse
	var index topic.Index[*stray]
	for sub, c := range p.Held() {
		u := use{policy.Role(c.Role), topic.Path(sub.Filter)}
		if scopes[u.role].unwanted == 0 || !topic.HasWildcard(u.path) || strays[u] != nil {
			continue
		}
		s := &stray{role: u.role, unwanted: scopes[u.role].unwanted}
		if u.role != policy.Dashboard {
			s.unwanted &^= p.Policy.Classify(u.path)
		}
		strays[u] = s
		if !topic.IsSystem(u.path) {
			traffic.add(sub)
		}
		index.Add(u.path, s)
	}
	if len(strays) == 0 {
		return
	}
	for t, matched := range matching(p, &index) {
		kinds := p.Policy.Classify(t.Name)
		for _, s := range matched {
			if kinds&s.unwanted != 0 && kinds&scopes[s.role].unless == 0 {
				s.add(t.Name)
				s.rate += t.Rate
			}
		}
	}
	for sub, c := range p.Held() {
		s := strays[use{policy.Role(c.Role), topic.Path(sub.Filter)}]
		if s == nil || s.count == 0 || s.role == policy.Dashboard && s.rate < p.Policy.Limits.DashboardRate {
			continue
		}
		f := p.findingOn(sub, warnUnlessApproved(sub))
		f.Evidence = append(f.Evidence, "such as "+s.String())
		f.Message = fmt.Sprintf("%s brings %s into %s (role %s): %s, %s",
			sub.Filter, scopes[s.role].words, sub.Client, s.role, show.Plural(s.count, "topic"), show.Rate(s.rate))
		if c.RoleGuessed {
			f.Severity = model.Info
			f.Message += guessedRole
		}
		p.Report(f)
	}
	p.needsTrafficOf(traffic)
}
