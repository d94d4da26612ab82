package policy

import (
	"regexp"
	"strings"
	"sync"

	"mqttaudit/internal/alike"
	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

// noise is a run of hex digits, or of letters and digits in turn, that no person would type.
var noise = regexp.MustCompile(`[[:xdigit:]]{5}\d|\d[[:xdigit:]]{5}|[[:xdigit:]]{8}|\d[[:alpha:]]+\d+[[:alpha:]]+\d|^auto-`)

// HasRandomID reports whether an ID looks made up at each start. A serial number looks so too.
func HasRandomID(id string) bool {
	return strings.HasPrefix(id, model.IDPrefix) || noise.MatchString(id)
}

// Proposer words new entries so that they outlast a client's random ID, and take in no other client in sight.
type Proposer struct {
	policy *Policy
	// These report whether no other connected client has the same.
	ownsEntry, ownsLogin, ownsKind func(*model.Session) bool
}

// Proposer goes by the clients of a Snapshot.
func (p *Policy) Proposer(s *model.Snapshot) *Proposer {
	return &Proposer{
		policy:    p,
		ownsEntry: alone(s, p.EntryOf),
		ownsLogin: alone(s, func(c *model.Session) string { return c.User }),
		ownsKind:  alone(s, func(c *model.Session) [2]string { return [2]string{alike.Kind(c.ID), c.User} }),
	}
}

// alone counts only when it is first asked, which on most sites is never.
func alone[K comparable](s *model.Snapshot, key func(*model.Session) K) func(*model.Session) bool {
	counts := sync.OnceValue(func() map[K]int {
		counts := map[K]int{}
		for _, c := range s.Clients {
			if !c.Self && !c.Offline() {
				counts[key(c.Session)]++
			}
		}
		return counts
	})
	return func(c *model.Session) bool {
		n := counts()[key(c)]
		return n == 0 || n == 1 && !c.Offline()
	}
}

// Client is the entry that would list a client. It fails if the ID has a * of its own.
func (r *Proposer) Client(c *model.Session) (e ClientEntry, ok bool) {
	e.ID = c.ID
	switch id := r.policy.Identify(c); {
	case strings.HasPrefix(c.ID, model.IDPrefix):
		e.ID, e.Username = AuditorID, c.User
		if ip := IP(c.Address); c.User == "" && ip.IsValid() {
			e.Address = networkOf(ip)
		}
	case id.Fit == Differs:
		e.Username = c.User
		if ip := IP(c.Address); ip.IsValid() && (c.User == "" || !id.Entry.Address.IsZero()) {
			e.Address = networkOf(ip)
		}
	case c.User == "" || c.User == c.ID || !HasRandomID(c.ID):
	case alike.Kind(c.ID) != c.ID && r.ownsKind(c):
		e.ID, e.Username = alike.Kind(c.ID), c.User
	case r.ownsLogin(c):
		e.ID, e.Username = AnyID, c.User
	}
	return e, c.ID != "" && !strings.Contains(c.ID+c.User, "*")
}

// Approval is the entry that would approve a client's filter. It fails if the ID has a * of its own.
func (r *Proposer) Approval(c *model.Session, filter string) (w WildcardEntry, ok bool) {
	w = WildcardEntry{Client: c.ID, Filter: topic.Path(filter)}
	switch e := r.policy.EntryOf(c); {
	case e == nil:
		if own, _ := r.Client(c); own.Username != "" {
			w.Client, w.Username = own.ID, own.Username
		}
	case e.ID == AnyID && e.Username == "":
	case e.IsPattern() && (e.ID == AnyID || HasRandomID(c.ID)) && r.ownsEntry(c):
		w.Client, w.Username = e.ID, e.Username
	}
	if w.Client != c.ID {
		w.Filter = alike.Shape(w.Filter, c.ID, "")
	}
	return w, c.ID != "" && !strings.Contains(c.ID+c.User, "*")
}
