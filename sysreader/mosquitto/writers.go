package mosquitto

import "slices"

// Writers lists the logins that have a rule of their own for publishing to some of a path.
func (r *accessRules) Writers(path string) (users []string) {
	for i := range r.gates {
		if g := &r.gates[i]; !g.unknown {
			for _, rules := range g.rules {
				users = append(users, rules.Writers(path)...)
			}
		}
	}
	slices.Sort(users)
	return slices.Compact(users)
}
