package model

import (
	"cmp"

	"mqttaudit/internal/grant"
)

// FilterNotLogged is the filter of a refusal whose evidence gives none.
const FilterNotLogged = "(filter not logged)"

// GrantAdvice says how to allow a refused filter to that client's login, and no more.
func (s *Snapshot) GrantAdvice(r SubscribeRefusal) string {
	request := grant.Request{Login: r.User, Filter: r.Filter}
	if r.Self {
		request.Login = s.Broker.Login
	} else if c := s.Client(r.Client); c != nil {
		request.Login = cmp.Or(r.User, c.User)
	}
	if r.Filter == FilterNotLogged {
		request.Filter = ""
	}
	return grant.Advice(s.Broker.Advice.Access, request)
}
