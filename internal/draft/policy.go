package draft

import (
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/topic"
)

// usernameOf is the one login that an entry's clients have, or empty if the entry does not say.
func usernameOf(e *policy.ClientEntry) string {
	name := e.Username
	if name == "%c" {
		name = e.ID
	}
	if strings.Contains(name, "*") {
		return ""
	}
	return name
}

// approved is the paths that the policy approves for a client.
func (s *site) approved(m *member) (wants []want) {
	c := &model.Session{ID: m.id, User: m.login.name, Anonymous: m.login.name == ""}
	if m.session != nil {
		c.Address = m.session.Address
	}
	for _, e := range s.Policy.ApprovalsOf(c) {
		filter, fits := e.FilterFor(c)
		if fits && e.Approval(s.Result.End).Fault == "" {
			wants = append(wants, want{topic.Path(filter), Reason{Why: "Approved for " + m.id + ": " + e.Purpose, Owner: e.Owner}})
		}
	}
	return wants
}
