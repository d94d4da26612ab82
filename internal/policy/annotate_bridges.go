package policy

import (
	"slices"
	"strings"

	"mqttaudit/internal/model"
)

// annotateBridges adds the clients that only the policy knows to be bridges, and
// what `expect` says that a bridge brings. The clients must have their roles.
func (p *Policy) annotateBridges(s *model.Snapshot) {
	bridges := slices.DeleteFunc(slices.Clone(s.Bridges), func(b model.Bridge) bool { return b.Declared })
	listed := map[string]bool{}
	matched := map[*ClientEntry]bool{}
	for _, b := range bridges {
		listed[b.Name], listed[b.ID()] = true, true
		matched[p.Entry(b.Name)], matched[p.Entry(b.ID())] = true, true
	}
	for i := range s.Clients {
		c := &s.Clients[i]
		if Role(c.Role) != Bridge || c.RoleGuessed {
			continue
		}
		matched[p.EntryOf(c.Session)] = true
		if !listed[c.Name()] {
			bridges = append(bridges, model.Bridge{Name: c.Name(), Client: c.Name(), Up: c.Connected, Since: c.Since, Declared: true})
		}
	}
	for i := range p.Clients {
		e := &p.Clients[i]
		if e.Role == Bridge && e.IsRequired() && !matched[e] && !e.IsPattern() && p.Entry(e.ID) == e && s.Coverage.Clients.Complete {
			bridges = append(bridges, model.Bridge{Name: e.ID, Client: e.ID, Up: new(false), Declared: true})
		}
	}
	bridges = bridges[:min(len(bridges), 2*model.MaxBridges)]
	for i := range bridges {
		p.annotateBridge(s, &bridges[i])
	}
	slices.SortStableFunc(bridges, func(a, b model.Bridge) int { return strings.Compare(a.Name, b.Name) })
	s.Bridges = bridges
}

func (p *Policy) annotateBridge(s *model.Snapshot, b *model.Bridge) {
	if b.Definition != "" {
		return
	}
	b.Topics = s.BroughtBy(b.Client)
	for _, e := range p.Expect {
		if e.From != "" && (MatchID(e.From, b.Name) || MatchID(e.From, b.ID())) {
			b.Topics = append(b.Topics, model.BridgeTopic{Filter: e.Filter, In: true, Expected: true})
		}
	}
}
