package policy

import (
	"slices"

	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

// LikelyFilters stands in for the filters of a client whose own are out of sight. An approval for a pattern
// may be meant for its other clients, so one that the access rules forbid counts only if they forbid all.
func (p *Policy) LikelyFilters(c *model.Session, rules model.AccessRules) []string {
	if rules == nil {
		return nil
	}
	byName := map[string]bool{}
	for _, e := range p.ApprovalsOf(c) {
		if filter, ok := e.FilterFor(c); ok && e.Client == c.ID {
			byName[filter] = true
		}
	}
	all := p.FiltersOf(c)
	likely := slices.DeleteFunc(slices.Clone(all), func(filter string) bool {
		granted, _ := rules.Subscribe(c, filter)
		readable, _ := rules.Read(c, topic.Path(filter))
		return !byName[filter] && (granted.Extent == access.None || readable.Extent == access.None)
	})
	if len(likely) == 0 {
		return all
	}
	return likely
}
