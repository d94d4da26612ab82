package policy

import (
	"fmt"
	"strings"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

// WildcardEntry approves a filter, and any narrower one, for some clients.
type WildcardEntry struct {
	Client  string  `yaml:"client"`
	Filter  string  `yaml:"filter"`
	Owner   string  `yaml:"owner"`
	Purpose string  `yaml:"purpose"`
	MaxRate float64 `yaml:"max_rate"`
	Expires Date    `yaml:"expires"`
}

// Approval returns the entry as it stands at a time.
func (e *WildcardEntry) Approval(now time.Time) *model.Approval {
	a := &model.Approval{Client: e.Client, Filter: e.Filter, Owner: e.Owner, Purpose: e.Purpose, MaxRate: e.MaxRate, Expires: time.Time(e.Expires)}
	switch {
	case strings.TrimSpace(e.Owner) == "":
		a.Fault = "names no owner"
	case strings.TrimSpace(e.Purpose) == "":
		a.Fault = "names no purpose"
	case a.Expired(now):
		a.Fault = fmt.Sprintf("expired on %s", a.Expires.Format(time.DateOnly))
	}
	return a
}

// approvals finds the approval of a subscription without trying every entry.
type approvals struct {
	byClient map[string][]*model.Approval
	patterns []*model.Approval
}

func (p *Policy) approvals(now time.Time) approvals {
	r := approvals{byClient: map[string][]*model.Approval{}}
	for i := range p.Wildcards {
		a := p.Wildcards[i].Approval(now)
		if strings.Contains(a.Client, "*") {
			r.patterns = append(r.patterns, a)
		} else {
			r.byClient[a.Client] = append(r.byClient[a.Client], a)
		}
	}
	return r
}

// isBetter prefers a valid approval, and of those the narrower.
func isBetter(a, than *model.Approval) bool {
	if a.Fault != "" {
		return false
	}
	return than.Fault != "" || !topic.Covers(topic.Path(a.Filter), topic.Path(than.Filter))
}

// find returns the best approval that covers a client's filter, or nil.
func (r approvals) find(client, filter string) (best *model.Approval) {
	for _, list := range [][]*model.Approval{r.byClient[client], r.patterns} {
		for _, a := range list {
			if !MatchID(a.Client, client) || !topic.Covers(topic.Path(a.Filter), topic.Path(filter)) {
				continue
			}
			if best == nil || isBetter(a, best) {
				best = a
			}
		}
	}
	return best
}
