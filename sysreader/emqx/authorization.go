package emqx

import (
	"cmp"
	"slices"

	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
)

// The types of source whose rules can be read.
const fileSource, databaseSource = "file", "built_in_database"

// authorization is all that decides what EMQX's clients may do, from its configuration or its API.
type authorization struct {
	Sources []source
	// NoMatch is empty if it is not known.
	NoMatch        string
	Authenticators []authenticator
	// Mounted is set if a listener has a mount point, and Proxied if one is told its clients' addresses by a proxy.
	Mounted, Proxied bool
	// FromAPI is set if the database and the superusers were read.
	FromAPI    bool
	Stored     []access.Stored
	Superusers []access.Who
}

// source is one that is enabled.
type source struct {
	Type string
	// Path and Text are a file's. Unread is set if it has no Text.
	Path, Text string
	Unread     bool
}

type authenticator struct{ Mechanism, Backend string }

// file is the path of acl.conf, or empty.
func (a authorization) file() string {
	if s := a.fileSource(); s != nil {
		return s.Path
	}
	return ""
}

// fileSource is nil if there is none. EMQX allows one source of each type.
func (a authorization) fileSource() *source {
	if i := slices.IndexFunc(a.Sources, func(s source) bool { return s.Type == fileSource }); i >= 0 {
		return &a.Sources[i]
	}
	return nil
}

const passKey = "Pass EMQX's API with --api http://HOST:18083, and an API key in MQTTAUDIT_API_USERNAME and MQTTAUDIT_API_PASSWORD."

// chainBuilder remembers the first thing that a chain lacks.
type chainBuilder struct {
	chain access.Chain
	gap   model.Gap
}

func (b *chainBuilder) unread(mayDeny bool, cause, step string) {
	b.chain = append(b.chain, access.Unread(cause, mayDeny))
	b.gap = cmp.Or(b.gap, model.Gap{Code: model.RulesUnknown, Cause: cause, Step: step})
}

func (b *chainBuilder) add(name string, rules *access.Rules, err error) {
	if err != nil {
		b.gap = model.Gap{Code: model.RulesUnread, Subject: name, Cause: err.Error()}
		rules = access.Unread(name, true)
	}
	b.chain = append(b.chain, rules)
}

// chain puts the rules in EMQX's order. The gap has no Code if they are all known.
func (a authorization) chain() (access.Chain, model.Gap) {
	b := chainBuilder{chain: access.Chain{access.Superusers(a.Superusers)}}
	if a.Mounted {
		b.unread(true, "a listener has a mountpoint, so its clients' topics are not those in the rules", "")
	}
	for _, login := range a.Authenticators {
		switch name := cmp.Or(login.Backend, login.Mechanism); {
		case name == "http" || name == "jwt":
			b.unread(true, "authentication by "+name+" can give a client rules of its own, which cannot be read", "")
		case name == "cinfo": // it only lets in or keeps out
		case name != databaseSource:
			b.unread(false, "authentication by "+name+" can make a client a superuser, whom no rule binds", "")
		case !a.FromAPI:
			b.unread(false, "only the API tells which logins are superusers, whom no rule binds", passKey)
		}
	}
	for _, s := range a.Sources {
		switch {
		case s.Type == fileSource && !s.Unread:
			rules, err := access.ParseACLConf(s.Path, []byte(s.Text))
			b.add(s.Path, rules, err)
		case s.Type == databaseSource && a.FromAPI:
			rules, err := access.FromDatabase(a.Stored)
			b.add(access.Database, rules, err)
		case s.Type == databaseSource:
			b.unread(true, "only the API gives the rules in the built-in database", passKey)
		default:
			b.unread(true, "EMQX asks its "+s.Type+" source who may do what, and those rules cannot be read", "")
		}
	}
	if a.NoMatch == "allow" || a.NoMatch == "deny" {
		b.chain = append(b.chain, access.NoMatch(a.NoMatch == "allow"))
	} else {
		b.unread(true, "authorization.no_match is not known", passKey)
	}
	return b.chain, b.gap
}
