package mosquitto

import (
	"errors"
	"slices"

	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
)

// OnlyFile leaves out the listeners that have no rules, unless none has any.
func (r *accessRules) OnlyFile() (model.RuleFile, error) {
	only := model.RuleFile{Rules: access.Open()}
	var first *gate
	for i := range r.gates {
		switch g := &r.gates[i]; {
		case g.unknown:
			return only, errors.New("the rules of a listener are not known")
		case g.MountPoint != "":
			return only, errors.New("a listener has a mount_point, so that its clients' topics are not those in the rules")
		case len(g.Checks) == 0:
		case g.rules[0].Dialect() != "":
			return only, errors.New("the broker reads its ACL file in another way than Mosquitto")
		case len(g.Checks) > 1, first != nil && !slices.Equal(first.Checks, g.Checks):
			return only, errors.New("the broker has more than one file of access rules")
		default:
			first = g
			only = model.RuleFile{Rules: g.rules[0], Path: g.Checks[0].File}
		}
	}
	return only, nil
}
