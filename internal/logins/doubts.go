package logins

import (
	"maps"
	"slices"

	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
)

// doubtUnseen notes the rights that would go from logins whose use was not seen. Where none would go, the use does not matter.
func (t *trial) doubtUnseen() {
	narrows := t.out.TrialCut
	for i := range t.out.Logins {
		l := &t.out.Logins[i]
		for _, then := range t.successors(l) {
			for _, a := range []model.Action{model.Read, model.Write} {
				lost := narrowed(l, &then, a)
				seen := a == model.Read && l.ReadsSeen || a == model.Write && l.WritesSeen
				narrows = narrows || lost != nil
				if lost != nil && !seen {
					t.out.Doubts = append(t.out.Doubts, model.Doubt{Username: &l.Username, Clients: l.Clients, Action: a, Filters: lost})
				}
			}
		}
	}
	if narrows && len(t.undecided) > 0 {
		t.out.Doubts = append(t.out.Doubts, model.Doubt{Clients: slices.Sorted(maps.Keys(t.undecided))})
	}
}

// successors is a login under the other rules. It has no rights if those are not known.
func (t *trial) successors(l *model.Login) []model.Login {
	if l.When != "" {
		return t.successorsWhen(l)
	}
	stand := &model.Session{ID: access.AnyID, User: l.Username, Anonymous: l.Username == "", Port: l.Key().Port}
	logins, known := t.other.LoginsOf(stand)
	if !known {
		return []model.Login{{}}
	}
	return logins
}

// successorsWhen goes by the login's clients or, if it has none, by the same condition.
func (t *trial) successorsWhen(l *model.Login) (list []model.Login) {
	seen := map[model.LoginKey]bool{}
	for _, name := range l.Clients {
		logins, known := t.other.LoginsOf(t.Client(name).Session)
		if !known {
			return []model.Login{{}}
		}
		if !seen[logins[0].Key()] {
			seen[logins[0].Key()], list = true, append(list, logins[0])
		}
	}
	if list != nil {
		return list
	}
	all := t.other.Logins()
	if i, same := slices.BinarySearchFunc(all, l.Key(), func(a model.Login, k model.LoginKey) int { return a.Key().Compare(k) }); same {
		return all[i : i+1]
	}
	return t.successors(&model.Login{Username: l.Username})
}

// newlyRefused is the filters that a login may ask for today, and no longer could.
func newlyRefused(today, then *model.Login) (lost []string) {
	if then.Refused == nil {
		return nil
	}
	mayRead := access.NewPaths(today.MayRead)
	for _, filter := range then.Refused {
		_, already := slices.BinarySearch(today.Refused, filter)
		if !already && mayRead.Overlaps(filter) {
			lost = append(lost, filter)
		}
		if len(lost) == maxLost {
			break
		}
	}
	return lost
}

func narrowed(today, then *model.Login, a model.Action) []string {
	if today.Cut || then.Cut {
		return []string{"#"}
	}
	kept := then.Grants(a)
	if then.OnlyID != "" && then.OnlyID != today.OnlyID && !slices.Equal(today.Clients, []string{then.OnlyID}) {
		kept = nil
	}
	lost := today.Grants(a).Beyond(kept)
	if a == model.Read && lost == nil {
		lost = newlyRefused(today, then)
	}
	if a == model.Write || lost != nil || then.MaySubscribe == nil {
		return lost
	}
	// The topics stay, but the filter that a client asks for them with may be refused.
	if today.MaySubscribe == nil && len(today.MayRead) > 0 && !slices.Contains(then.MaySubscribe, "#") {
		return today.MayRead
	}
	for _, filter := range today.MaySubscribe {
		if _, kept := slices.BinarySearch(then.MaySubscribe, filter); !kept {
			lost = append(lost, filter)
		}
	}
	return lost
}
