// Package policy reads and edits the policy file: what a site has decided.
package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

// Policy is what a site has decided.
type Policy struct {
	Site        string          `yaml:"site"`
	Settings    Settings        `yaml:",inline"`
	Clients     []ClientEntry   `yaml:"clients"`
	ClientsFile string          `yaml:"clients_file"`
	Wildcards   []WildcardEntry `yaml:"wildcards"`
	Categories  Categories      `yaml:"categories"`
	Limits      Limits          `yaml:"limits"`
	Rules       Levels          `yaml:"rules"`

	// File is its name and SHA256 its checksum, if it came from a file.
	File   string `yaml:"-"`
	SHA256 string `yaml:"-"`

	exact       map[string]*ClientEntry // entries without a *
	patterns    []*ClientEntry
	words       map[string]Category
	longestWord int
}

// ClientEntry names the clients that belong on the broker.
type ClientEntry struct {
	ID    string `yaml:"id"` // * matches any run of characters
	Role  Role   `yaml:"role"`
	Owner string `yaml:"owner"`
}

// IsPattern reports whether the entry can match more than one ID.
func (e *ClientEntry) IsPattern() bool { return strings.Contains(e.ID, "*") }

// WildcardEntry approves a filter, and any narrower one, for some clients.
type WildcardEntry struct {
	Client  string  `yaml:"client"`
	Filter  string  `yaml:"filter"`
	Owner   string  `yaml:"owner"`
	Purpose string  `yaml:"purpose"`
	MaxRate float64 `yaml:"max_rate"`
	Expires Date    `yaml:"expires"`
}

// Limits is the rules' thresholds.
type Limits struct {
	LongLived        Duration `yaml:"long_lived"`
	BroadShare       float64  `yaml:"broad_share"`
	BroadTopics      int      `yaml:"broad_topics"`
	OutdrawMargin    float64  `yaml:"outdraw_margin"`
	DashboardRate    float64  `yaml:"dashboard_rate"`
	BusyRate         float64  `yaml:"busy_rate"`
	ReplayedMessages int      `yaml:"replayed_messages"`
	Queued           int      `yaml:"queued"`
	Abandoned        Duration `yaml:"abandoned"`
	Reorder          Duration `yaml:"reorder"`
	LongTopic        int      `yaml:"long_topic"`
}

// New returns the policy of a site that has no file.
func New() *Policy {
	p := &Policy{Limits: Limits{
		LongLived: Duration(24 * time.Hour), BroadShare: 0.5, BroadTopics: 100, OutdrawMargin: 0.05, DashboardRate: 50, BusyRate: 100,
		ReplayedMessages: 3, Queued: 100, Abandoned: Duration(24 * time.Hour), Reorder: Duration(2 * time.Second), LongTopic: 40,
	}}
	p.index()
	return p
}

func (p *Policy) index() {
	p.exact, p.patterns, p.words = map[string]*ClientEntry{}, nil, p.Categories.words()
	for word := range p.words {
		p.longestWord = max(p.longestWord, len(word))
	}
	for i := range p.Clients {
		if e := &p.Clients[i]; e.IsPattern() {
			p.patterns = append(p.patterns, e)
		} else if p.exact[e.ID] == nil {
			p.exact[e.ID] = e
		}
	}
}

// Entry returns a client's entry: the one with its exact ID, or else the first pattern that matches.
func (p *Policy) Entry(id string) *ClientEntry {
	if e := p.exact[id]; e != nil {
		return e
	}
	if i := slices.IndexFunc(p.patterns, func(e *ClientEntry) bool { return MatchID(e.ID, id) }); i >= 0 {
		return p.patterns[i]
	}
	return nil
}

// MatchID matches a client ID against a pattern in which only * is special.
func MatchID(pattern, id string) bool {
	head, pattern, starred := strings.Cut(pattern, "*")
	if !starred {
		return head == id
	}
	id, ok := strings.CutPrefix(id, head)
	for ok {
		var part string
		if part, pattern, starred = strings.Cut(pattern, "*"); !starred {
			return strings.HasSuffix(id, part)
		}
		_, id, ok = strings.Cut(id, part)
	}
	return false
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
		if a := p.Wildcards[i].Approval(now); strings.Contains(a.Client, "*") {
			r.patterns = append(r.patterns, a)
		} else {
			r.byClient[a.Client] = append(r.byClient[a.Client], a)
		}
	}
	return r
}

// find prefers a valid approval, and of those the narrowest.
func (r approvals) find(client, filter string) (best *model.Approval) {
	for _, list := range [][]*model.Approval{r.byClient[client], r.patterns} {
		for _, a := range list {
			if !MatchID(a.Client, client) || !topic.Covers(topic.Path(a.Filter), topic.Path(filter)) {
				continue
			}
			if best == nil || a.Fault == "" && (best.Fault != "" || !topic.Covers(topic.Path(a.Filter), topic.Path(best.Filter))) {
				best = a
			}
		}
	}
	return best
}
