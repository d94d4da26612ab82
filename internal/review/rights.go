package review

import (
	"slices"

	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
)

// Widening is what a login may do now, and could not before.
type Widening struct {
	Broker   string   `json:"broker"`
	Username string   `json:"username"`
	Ports    []uint16 `json:"ports,omitempty"`
	// New is set if the rules did not name the login before.
	New bool `json:"new"`
	// Each of these filters has topics that the login has gained.
	Read  []string `json:"read"`
	Write []string `json:"write"`
}

// widened compares the rights at the period's end with those before it. It also says what limits that.
func widened(rec *Record) (list []Widening, notes []string) {
	switch {
	case rec.Before.Logins == nil && rec.Now.Logins == nil:
		return nil, nil
	case rec.Now.Logins == nil:
		return nil, []string{"The access rules were not seen in this period, so rights may have widened."}
	case rec.Before.Logins == nil:
		return nil, []string{"The access rules were not seen before, so rights cannot be compared."}
	}
	before := map[string][]*model.Login{}
	for i := range rec.Before.Logins {
		l := &rec.Before.Logins[i]
		before[l.Username] = append(before[l.Username], l)
	}
	cut := false
	for i := range rec.Now.Logins {
		now := &rec.Now.Logins[i]
		was, named := predecessor(before, now)
		if now.Cut || was.Cut {
			cut = true
			continue
		}
		gained := func(a model.Action) []string { return append([]string{}, now.Grants(a).Beyond(was.Grants(a))...) }
		w := Widening{rec.Broker, now.Username, now.Ports, !named, gained(model.Read), gained(model.Write)}
		if len(w.Read)+len(w.Write) > 0 {
			list = append(list, w)
		}
	}
	if cut {
		notes = append(notes, "Some logins have more rules than can be listed, so their rights were not compared.")
	}
	return list, notes
}

// predecessor is a login as it was on the same listener. One that was not named had the rights of any other.
func predecessor(before map[string][]*model.Login, now *model.Login) (was *model.Login, named bool) {
	sameListener := func(l *model.Login) bool {
		return l.Ports == nil || now.Ports == nil || slices.Contains(l.Ports, now.Ports[0])
	}
	if i := slices.IndexFunc(before[now.Username], sameListener); i >= 0 {
		return before[now.Username][i], true
	}
	if i := slices.IndexFunc(before[access.AnyUser], sameListener); i >= 0 {
		return before[access.AnyUser][i].As(now.Username), false
	}
	return new(model.Login), false
}
