package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

// As a whole level of an approval's filter, these stand for the client's ID and its login.
const (
	ownID    = "%c"
	ownLogin = "%u"
)

// WildcardEntry approves a filter, and any narrower one, for some clients.
type WildcardEntry struct {
	Client   string  `yaml:"client"`
	Username string  `yaml:"username"` // optional, and as in a ClientEntry
	Filter   string  `yaml:"filter"`
	Owner    string  `yaml:"owner"`
	Purpose  string  `yaml:"purpose"`
	MaxRate  float64 `yaml:"max_rate"`
	Expires  Date    `yaml:"expires"`
}

// BlankOwner and BlankPurpose stand in a line to paste. Left as they are, they approve nothing.
const BlankOwner, BlankPurpose = "NAME", "WHY"

// Approval returns the entry as it stands at a time.
func (e *WildcardEntry) Approval(now time.Time) *model.Approval {
	a := &model.Approval{
		Client: e.Client, Username: e.Username, Filter: e.Filter,
		Owner: e.Owner, Purpose: e.Purpose, MaxRate: e.MaxRate, Expires: time.Time(e.Expires),
	}
	switch {
	case strings.TrimSpace(e.Owner) == "", e.Owner == BlankOwner:
		a.Fault = "names no owner"
	case strings.TrimSpace(e.Purpose) == "", e.Purpose == BlankPurpose:
		a.Fault = "names no purpose"
	case a.Expired(now):
		a.Fault = fmt.Sprintf("expired on %s", a.Expires.Format(time.DateOnly))
	}
	return a
}

// OfApprovals returns a policy with nothing but these approvals.
func OfApprovals(list []model.Approval) *Policy {
	p := New()
	for _, a := range list {
		p.Wildcards = append(p.Wildcards, WildcardEntry{
			Client: a.Client, Username: a.Username, Filter: a.Filter,
			Owner: a.Owner, Purpose: a.Purpose, MaxRate: a.MaxRate, Expires: Date(a.Expires),
		})
	}
	p.index()
	return p
}

// FilterFor fills in %c and %u. It fails if the name is not known, or is not one plain level.
func (e *WildcardEntry) FilterFor(c *model.Session) (filter string, ok bool) {
	filter = fill(e.Filter, c.ID, c.User)
	return filter, filter != ""
}

func fill(filter, id, login string) string {
	if !strings.Contains(filter, "%") {
		return filter
	}
	levels := strings.Split(filter, "/")
	for i, level := range levels {
		switch level {
		case ownID:
			levels[i] = id
		case ownLogin:
			levels[i] = login
		default:
			continue
		}
		if levels[i] == "" || strings.ContainsAny(levels[i], "/+#") || i == 0 && topic.IsSystem(levels[i]) {
			return ""
		}
	}
	return strings.Join(levels, "/")
}

// covers compares the entry's filter with a client's path. A filter may also hold the very text %c.
func (e *WildcardEntry) covers(c *model.Session, path string) Fit {
	own := topic.Path(e.Filter)
	coversAs := func(login string) bool {
		filled := fill(own, c.ID, login)
		return filled != "" && topic.Covers(filled, path)
	}
	if topic.Covers(own, path) || coversAs(c.User) {
		return Fits
	}
	if c.User == "" && !c.Anonymous {
		levels := strings.Split(path, "/")
		if at := slices.Index(strings.Split(own, "/"), ownLogin); at >= 0 && at < len(levels) && coversAs(levels[at]) {
			return Unseen
		}
	}
	return Differs
}
