package review

import (
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/alike"
	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
)

// lingering is how long a dead connection may stay in sight beside the one that has replaced it.
const lingering = 5 * time.Minute

// lineage is what a client with a random ID keeps when it starts again.
type lineage struct{ pattern, login, filter string }

// follow joins each subscription of a client with a random ID to the one that it took over from,
// and leaves out the auditors that the policy knows. Clients that were there together stay apart.
func follow(rec *Record, site *policy.Policy) (list []*Held) {
	var order []lineage
	families := map[lineage][]Held{}
	for i := range rec.Subscriptions {
		h := &rec.Subscriptions[i]
		c := h.session()
		if site.IsAuditor(c) {
			continue
		}
		key := lineage{patternOf(c, h.Filter, site, rec.Now.To), h.User, alike.Shape(h.Filter, h.Client, "")}
		if key.pattern == "" {
			list = append(list, h)
			continue
		}
		if families[key] == nil {
			order = append(order, key)
		}
		families[key] = append(families[key], *h)
	}
	for _, key := range order {
		list = append(list, joinSuccessors(families[key])...)
	}
	return list
}

func (h *Held) session() *model.Session {
	return &model.Session{ID: h.Client, User: h.User, Anonymous: h.Anonymous, Address: h.Address}
}

// patternOf is the pattern by which the policy knows a client with a random ID, or else empty.
func patternOf(c *model.Session, filter string, site *policy.Policy, now time.Time) string {
	if strings.HasPrefix(c.ID, model.IDPrefix) {
		return policy.AuditorID
	}
	var pattern, username string
	if a := site.ApprovalFor(c, filter, now); a != nil && (a.Client != policy.AnyID || a.Username != "") {
		pattern, username = a.Client, a.Username
	} else if e := site.EntryOf(c); e != nil {
		pattern, username = e.ID, e.Username
	}
	byLogin := pattern == policy.AnyID && username != "" && c.User != ""
	if byLogin || pattern != policy.AnyID && strings.Contains(pattern, "*") && policy.HasRandomID(c.ID) {
		return pattern
	}
	return ""
}

func joinSuccessors(family []Held) (list []*Held) {
	slices.SortStableFunc(family, func(a, b Held) int { return a.Appeared.Compare(b.Appeared) })
	var ended []*Held
	for i := range family {
		if !family[i].InSight {
			ended = append(ended, &family[i])
		}
	}
	slices.SortStableFunc(ended, func(a, b *Held) int { return a.LastSeen.Compare(b.LastSeen) })
	joined := map[*Held]bool{}
	for i := range family {
		if h := &family[i]; len(ended) > 0 && h.succeeds(ended[0]) {
			h.inherit(ended[0])
			joined[ended[0]] = true
			ended = ended[1:]
		}
	}
	for i := range family {
		if !joined[&family[i]] {
			list = append(list, &family[i])
		}
	}
	return list
}

func (h *Held) succeeds(old *Held) bool {
	return old.Appeared.Before(h.Appeared) && old.LastSeen.Before(h.LastSeen) && old.LastSeen.Sub(h.Appeared) <= lingering
}

func (h *Held) inherit(old *Held) {
	h.Appeared, h.Since, h.SinceExact = old.Appeared, old.Since, old.SinceExact
	h.SeenBefore = h.SeenBefore || old.SeenBefore
	h.Now.Add(old.Now)
	h.Before.Add(old.Before)
}
