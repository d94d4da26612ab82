package review

import (
	"slices"
	"time"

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
	earlier, later := rec.Before.Logins, rec.Now.Logins
	if len(rec.Rights) > 0 {
		earlier, later = recordedRights(rec)
	}
	switch {
	case earlier == nil && later == nil:
		return nil, nil
	case later == nil:
		return nil, []string{"The access rules were not seen in this period, so rights may have widened."}
	case earlier == nil:
		return nil, []string{"The access rules were not seen before, so rights cannot be compared."}
	}
	before := map[string][]*model.Login{}
	for i := range earlier {
		l := &earlier[i]
		before[l.Username] = append(before[l.Username], l)
	}
	cut := false
	for i := range later {
		now := &later[i]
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
		return l.When == now.When && (l.Ports == nil || now.Ports == nil || slices.Contains(l.Ports, now.Ports[0]))
	}
	if i := slices.IndexFunc(before[now.Username], sameListener); i >= 0 {
		return before[now.Username][i], true
	}
	if i := slices.IndexFunc(before[access.AnyUser], sameListener); i >= 0 {
		return before[access.AnyUser][i].As(now.Username), false
	}
	return new(model.Login), false
}

// recordedRights is the logins at the last look before the period that saw the rules, or else at the first, and at the last within it.
func recordedRights(rec *Record) (earlier, later []model.Login) {
	var looks []time.Time
	for _, r := range rec.Rights {
		looks = append(looks, r.First, r.Last)
	}
	slices.SortFunc(looks, time.Time.Compare)
	at := func(look time.Time) (logins []model.Login) {
		for _, r := range rec.Rights {
			if !r.First.After(look) && !r.Last.Before(look) {
				logins = append(logins, r.Login)
			}
		}
		return logins
	}
	within := slices.IndexFunc(looks, rec.Now.From.Before)
	last := looks[len(looks)-1]
	switch {
	case within < 0:
		return at(last), nil
	case within == 0 && !rec.Baseline && looks[0].Equal(last):
		return nil, at(last)
	}
	return at(looks[max(within-1, 0)]), at(last)
}
