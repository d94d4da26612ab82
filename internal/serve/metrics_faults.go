package serve

import (
	"mqttaudit/internal/model"
)

// Series with a client's or a bridge's name are kept to these numbers.
const maxFindingsOfRule, maxBridges = 20, 100

var (
	findingInfo = metric("finding_info", "1 for each of a rule's most severe findings, so that an alert can name it.", "rule", "severity", "client", "filter")
	explained   = metric("findings_explained", "Findings that are told with their cause, under another rule.", "rule")
	bridgeUp    = metric("bridge_up", "1 if the bridge is connected, and 0 if it is not.", "bridge")
	quiet       = metric("expected_quiet_seconds", "How long an expected filter has been watched and has carried nothing.", "filter")
)

func (s sink) findings(r *model.Result) {
	type series struct{ rule, severity, client, filter string }
	seen := map[series]bool{}
	named, absorbed := map[string]int{}, map[string]int{}
	for _, f := range r.Findings {
		for _, c := range f.Explains {
			absorbed[c.Rule]++
		}
		if named[f.Rule] == maxFindingsOfRule {
			continue
		}
		key := series{f.Rule, f.Severity.String(), label(f.Client), label(f.Filter)}
		if !seen[key] {
			seen[key] = true
			named[f.Rule]++
			s.gauge(findingInfo, 1, key.rule, key.severity, key.client, key.filter)
		}
	}
	for rule, n := range absorbed {
		s.gauge(explained, float64(n), rule)
	}
}

// bridges gives those that are down first. One that only a state topic tells of has no series, as anyone can make those.
func (s sink) bridges(r *model.Result) {
	seen := map[string]bool{}
	for _, up := range []bool{false, true} {
		for _, b := range r.Bridges {
			if b.Up != nil && *b.Up == up && !b.Unconfirmed && !seen[b.Name] && len(seen) < maxBridges {
				seen[b.Name] = true
				s.flag(bridgeUp, up, label(b.Name))
			}
		}
	}
}

func (s sink) arrivals(r *model.Result) {
	measured := r.Measured()
	for _, a := range r.Arrivals {
		if r.Reach(measured, a.Filter) == model.Estimated {
			s.gauge(quiet, a.QuietSeconds, label(a.Filter))
		}
	}
}
