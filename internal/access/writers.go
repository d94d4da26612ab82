package access

import (
	"slices"

	"mqttaudit/internal/topic"
)

// Writers lists, in order, the logins that have a rule of their own for publishing to some of a path.
func (r *Rules) Writers(path string) (users []string) {
	grants := func(ro *role) bool {
		return ro != r.patterns && slices.ContainsFunc(ro.rules, func(ru *rule) bool {
			return ru.allow && ru.applies[Write] && topic.Overlap(ru.forAnyone(), path)
		})
	}
	known := map[*role]bool{}
	for ro := range r.rolesInUse() {
		known[ro] = grants(ro)
	}
	for name, l := range r.logins {
		if name != "" && !l.disabled && slices.ContainsFunc(r.For(Who{User: name}).roles, func(ro *role) bool { return known[ro] }) {
			users = append(users, name)
		}
	}
	slices.Sort(users)
	return users
}
