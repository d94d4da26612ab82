package mosquitto

import (
	"path"
	"path/filepath"
	"slices"

	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/broker"
)

// Trying puts a file in place of today's of its format. If the broker has none, it takes the place of all
// that checks access, on the listeners that have rules or, if none has, on all.
func (r *accessRules) Trying(file *access.Rules) model.AccessRules {
	file = file.OnVersion(r.version)
	kind := broker.ACLFile
	if file.Format() == access.DynamicSecurity {
		kind = broker.DynamicSecurity
	}
	var gates []broker.Gate
	for _, g := range r.gates {
		gates = append(gates, g.Gate)
	}
	replaced, found := checkFor(gates, kind, file.File())
	guarded := slices.ContainsFunc(r.gates, func(g gate) bool { return len(g.Checks) > 0 })
	tried := &accessRules{
		gates: slices.Clone(r.gates), auditor: r.auditor, bridges: r.bridges, bridgedIn: r.bridgedIn, unconfigured: r.unconfigured, version: r.version,
	}
	for i := range tried.gates {
		g := &tried.gates[i]
		switch at := slices.Index(g.Checks, replaced); {
		case g.unknown:
		case found && at >= 0:
			g.rules = slices.Clone(g.rules)
			g.rules[at] = file
		case !found && (len(g.Checks) > 0 || !guarded):
			g.Checks, g.rules = []broker.Check{{Kind: kind, File: file.File()}}, []*access.Rules{file}
		}
	}
	return tried
}

func (*accessRules) Takes(format access.Format) bool { return format != access.EMQX }

// checkFor finds the check of a kind whose file has the same name, or else the first.
func checkFor(gates []broker.Gate, kind broker.CheckKind, name string) (first broker.Check, found bool) {
	for _, g := range gates {
		for _, c := range g.Checks {
			switch {
			case c.Kind != kind:
			case path.Base(c.File) == filepath.Base(name):
				return c, true
			case !found:
				first, found = c, true
			}
		}
	}
	return first, found
}
