package model

import (
	"cmp"
	"slices"
	"strings"

	"mqttaudit/internal/access"
)

// AccessReview sets what each login may do against what its clients use.
type AccessReview struct {
	Logins []Login `json:"logins"` // by name
	// Unplaced is the clients whose login, or whose rules, are not known.
	Unplaced []string `json:"unplaced_clients,omitempty"`
	// Tried names other rules, Breaks is what would stop working under them, and Doubts what may.
	Tried  string  `json:"tried,omitempty"`
	Breaks []Break `json:"breaks"`
	Doubts []Doubt `json:"doubts,omitempty"`
	// TrialCut is set if there was too much to compare. The clients that were left are in a Doubt with no login.
	TrialCut bool `json:"trial_cut,omitempty"`
}

// Login is a user name, or the lack of one, with its rights and their use. The lists are filters, in order.
type Login struct {
	// Username is empty for the clients that give none, and access.AnyUser for every login that is not listed.
	Username string `json:"username"`
	// Ports is set if the listeners have different rules. A user name then has a Login for each set of them.
	Ports []uint16 `json:"ports,omitempty"`
	// When is set if the rights are those of only some of its clients. It has the conditions that they meet, one to a line.
	When    string   `json:"when,omitempty"`
	Clients []string `json:"clients"`
	// Self is set if the auditor is one of the Clients.
	Self bool `json:"self,omitempty"`
	// In these, access.AnyID stands for whichever ID a client gives.
	MayRead  []string `json:"may_read"`
	MayWrite []string `json:"may_write"`
	// ReadHoles and WriteHoles have, under such a filter, what denies cut out of it.
	ReadHoles  map[string][]string `json:"read_holes,omitempty"`
	WriteHoles map[string][]string `json:"write_holes,omitempty"`
	// OnlyID is set if the login works with just one client ID.
	OnlyID string `json:"only_client_id,omitempty"`
	// MaySubscribe is nil unless the rules can refuse a SUBSCRIBE.
	MaySubscribe []string `json:"may_subscribe,omitzero"`
	// Refused is filters that it may not subscribe to, nor to narrower ones, though a wider one brings their topics.
	Refused []string `json:"refused_filters,omitempty"`
	// Unrestricted is set if no rules apply at all, and Cut if there are more than could be listed.
	Unrestricted bool `json:"unrestricted,omitempty"`
	Cut          bool `json:"rights_cut,omitempty"`

	Reads  []string `json:"reads"`
	Writes []string `json:"writes"`
	// These are set if the evidence shows all that its clients hold, and all that each published during the audit.
	// Otherwise the lists may lack something.
	ReadsSeen  bool `json:"reads_seen"`
	WritesSeen bool `json:"writes_seen"`
}

// LoginKey tells Logins apart.
type LoginKey struct {
	Username string
	Port     uint16
	When     string
}

// Compare orders by name, port and conditions.
func (k LoginKey) Compare(other LoginKey) int {
	return cmp.Or(strings.Compare(k.Username, other.Username), cmp.Compare(k.Port, other.Port), strings.Compare(k.When, other.When))
}

// Key is the Login's identity.
func (l *Login) Key() LoginKey {
	if len(l.Ports) == 0 {
		return LoginKey{Username: l.Username, When: l.When}
	}
	return LoginKey{l.Username, l.Ports[0], l.When}
}

// LoginName is a Login's Username as people read it.
func LoginName(username string) string {
	switch username {
	case "":
		return "(anonymous)"
	case access.AnyUser:
		return "(any other login)"
	}
	return username
}

// Action is what a right is for.
type Action string

// The actions.
const (
	Read  Action = "read"
	Write Action = "write"
)

// Grants is the login's right to read or to write.
func (l *Login) Grants(a Action) access.Grants {
	filters, holes := l.MayRead, l.ReadHoles
	if a == Write {
		filters, holes = l.MayWrite, l.WriteHoles
	}
	grants := make(access.Grants, len(filters))
	for i, filter := range filters {
		grants[i] = access.Grant{Filter: filter, Except: holes[filter]}
	}
	return grants
}

// Break is a filter or a publish that a client would lose.
type Break struct {
	Client   string `json:"client"`
	Username string `json:"username"`
	Action   Action `json:"action"`
	Filter   string `json:"filter"`
	// Extent is how much of it is lost. Lost has the first few topics or filters of a part.
	Extent access.Extent `json:"extent"`
	Lost   []string      `json:"lost,omitempty"`
	// Line is the new rule that decides, or the nearest one.
	Line access.Line `json:"line,omitzero"`
	// Given is set if the policy gives the client this.
	Given bool `json:"given"`
}

// Doubt is a right that would go, of which the evidence does not show whether it is used.
type Doubt struct {
	// Username is nil for clients whose login is not known.
	Username *string  `json:"username"`
	Clients  []string `json:"clients"`
	Action   Action   `json:"action,omitempty"`
	Filters  []string `json:"filters,omitempty"`
}

// AccessOutcome is what the review of access comes to. Only a trial has findings.
func (s *Snapshot) AccessOutcome() Outcome {
	a := s.Access
	switch {
	case a == nil:
		return Incomplete
	case slices.ContainsFunc(a.Breaks, func(b Break) bool { return b.Given }):
		return Findings
	case !s.Coverage.Access.Complete || len(a.Doubts) > 0 || slices.ContainsFunc(a.Logins, func(l Login) bool { return l.Cut }):
		return Incomplete
	}
	return Clear
}

// As returns the rights of any other login, for one user name.
func (l *Login) As(username string) *Login {
	fill := func(filters []string) (filled []string) {
		for _, filter := range filters {
			filled = append(filled, strings.ReplaceAll(filter, access.AnyUser, username))
		}
		return filled
	}
	fillHoles := func(holes map[string][]string) map[string][]string {
		filled := map[string][]string{}
		for filter, list := range holes {
			filled[strings.ReplaceAll(filter, access.AnyUser, username)] = fill(list)
		}
		return filled
	}
	return &Login{
		Username: username, Ports: l.Ports, Cut: l.Cut,
		MayRead: fill(l.MayRead), ReadHoles: fillHoles(l.ReadHoles), MayWrite: fill(l.MayWrite), WriteHoles: fillHoles(l.WriteHoles),
	}
}
