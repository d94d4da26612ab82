package access

import (
	"cmp"
	"fmt"
)

// Database is the name of EMQX's built-in database, where a file's would stand.
const Database = "the built-in database"

// Stored is one entry of EMQX's built-in database, as its API gives it. With neither name, it is for everyone.
type Stored struct {
	ClientID string       `json:"clientid,omitempty"`
	User     string       `json:"username,omitempty"`
	Rules    []StoredRule `json:"rules"`
}

// StoredRule is one rule of a Stored.
type StoredRule struct {
	Permission string     `json:"permission"`
	Action     string     `json:"action"`
	Topic      string     `json:"topic"`
	QoS        []int      `json:"qos,omitempty"`
	Retain     retainFlag `json:"retain,omitempty"`
	// Later versions can narrow a rule by these.
	UserPattern     string `json:"username_re,omitempty"`
	IDPattern       string `json:"clientid_re,omitempty"`
	Network         string `json:"ipaddr,omitempty"`
	Zone            string `json:"zone,omitempty"`
	ZonePattern     string `json:"zone_re,omitempty"`
	Listener        string `json:"listener,omitempty"`
	ListenerPattern string `json:"listener_re,omitempty"`
}

// retainFlag is set if a rule is for only one value of that flag.
type retainFlag bool

// UnmarshalJSON takes true, false or "all".
func (f *retainFlag) UnmarshalJSON(data []byte) error {
	*f = string(data) != `"all"` && string(data) != "null"
	return nil
}

// FromDatabase takes the entries in the order in which EMQX asks them: client IDs, users, everyone.
func FromDatabase(entries []Stored) (*Rules, error) {
	rules := newSource(Database)
	for _, e := range entries {
		who, whose := everyone, "All Users"
		switch {
		case e.ClientID != "":
			who, whose = idIs(e.ClientID), "Client ID "+QuoteErlang(e.ClientID)
		case e.User != "":
			who, whose = userIs(e.User), "Username "+QuoteErlang(e.User)
		}
		for i, r := range e.Rules {
			applies, err := applying(r.Action, r.QoS, !bool(r.Retain))
			if err != nil || r.Permission != "allow" && r.Permission != "deny" {
				return nil, &SyntaxError{File: Database, Cause: fmt.Sprintf("rule %d of %s has an unknown permission or action", i+1, whose)}
			}
			if cmp.Or(r.UserPattern, r.IDPattern, r.Network, r.Zone, r.ZonePattern, r.Listener, r.ListenerPattern) != "" {
				applies[Subscribe], applies[Write] = min(applies[Subscribe], maybe), min(applies[Write], maybe)
			}
			text := shortened(fmt.Sprintf("%s, rule %d: %s %s %s", whose, i+1, r.Permission, r.Action, QuoteErlang(r.Topic)))
			rules.clauses.add(statement{who: who, allow: r.Permission == "allow", applies: applies, topics: []string{r.Topic}, line: Line{File: Database, Text: text}})
		}
	}
	return rules, rules.checkCost(0)
}

// Superusers is the source that lets these clients do anything. Each has a User or a ClientID.
func Superusers(list []Who) *Rules {
	rules := newSource("authentication")
	for _, w := range list {
		who := idIs(w.ClientID)
		if w.User != "" {
			who = userIs(w.User)
		}
		line := Line{File: rules.file, Text: QuoteErlang(w.User+w.ClientID) + " is a superuser"}
		rules.clauses.add(statement{who: who, allow: true, applies: bothActions, total: true, line: line})
	}
	return rules
}

// Unread is a source whose rules are not known. It may allow anything and, if mayDeny, deny anything.
func Unread(name string, mayDeny bool) *Rules {
	rules := newSource(name)
	s := statement{who: everyone, allow: true, applies: [actions]truth{Subscribe: maybe, Write: maybe}, total: true, unread: true}
	rules.clauses.add(s)
	if mayDeny {
		s.allow = false
		rules.clauses.add(s)
	}
	return rules
}

// noMatchName is the File of the Line that decides when no rule does.
const noMatchName = "authorization.no_match"

// NoMatch is the source that ends a Chain.
func NoMatch(allow bool) *Rules {
	rules := newSource(noMatchName)
	line := Line{File: noMatchName, Text: "deny, and no rule allows it"}
	if allow {
		line.Text = "allow, and no rule denies it"
	}
	rules.clauses.add(statement{who: everyone, allow: allow, applies: bothActions, total: true, line: line})
	return rules
}
