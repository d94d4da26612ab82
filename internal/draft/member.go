package draft

import (
	"slices"

	"mqttaudit/internal/access"
	"mqttaudit/internal/logins"
	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

type login struct {
	name    string
	members []*member
	byID    map[string]*member
	// auditor is set if the audit uses it.
	auditor bool
	// published matches what its clients were seen to publish.
	published topic.Index[bool]
	// free keeps the answers of isFree, as each client of a fleet asks of the same branches.
	free map[string]bool
}

// member is a client of a login, now or in the past.
type member struct {
	id    string
	login *login
	entry *policy.ClientEntry // nil if it is not listed
	// client is nil if it has no session now, and session if only the history knows it.
	client  *model.Client
	session *model.Session
	holds   []held
	writes  []model.Use
	// branches is its own part of the topic tree.
	branches []string
}

type held struct {
	filter string
	// now is nil if it was held only in an earlier run.
	now      *model.Subscription
	inferred bool
}

func (l *login) isListed() bool {
	return slices.ContainsFunc(l.members, func(m *member) bool { return m.entry != nil })
}

// role is the one that the policy gives. That of an unlisted client may be guessed from its ID.
func (m *member) role() policy.Role {
	switch {
	case m.session != nil && m.session.Bridge:
		return policy.Bridge
	case m.entry != nil:
		return m.entry.Role
	}
	return policy.GuessRole(m.id)
}

// isViewer reports whether its role is to read, and at most to send commands.
func (m *member) isViewer() bool {
	role := m.role()
	return m.entry != nil && (role == policy.HMI || role == policy.Dashboard || role == policy.Historian)
}

func (m *member) owner() string {
	if m.entry == nil {
		return ""
	}
	return m.entry.Owner
}

// readsSeen reports whether all its filters are known for certain.
func (s *site) readsSeen(m *member) bool {
	isGuess := func(h held) bool { return h.now != nil && h.inferred }
	return m.client != nil && !m.client.Gone && logins.ReadsSeen(&s.Result.Snapshot, m.client) && !slices.ContainsFunc(m.holds, isGuess)
}

// writesSeen reports whether the evidence would have shown whatever it published.
func (s *site) writesSeen(m *member) bool {
	switch c := m.client; {
	case c == nil: // only a log of every packet tells of a will
		return m.session != nil && m.session.Will != nil
	case len(c.Publishes) == 0 && len(m.writes) > 0:
		return s.isWatched(c)
	}
	return logins.WritesSeen(&s.Result.Snapshot, m.client, len(m.holds) > 0)
}

// isWatched reports whether a source names all that a client publishes, if it does.
func (s *site) isWatched(c *model.Client) bool {
	return c.DeliveriesSeen && s.Result.Coverage.Deliveries.Complete || c.Socket != nil && c.Socket.PublishesNamed
}

// noteUnseen says how to see the use for which listed clients keep their rights.
func (s *site) noteUnseen() {
	var readers, writers []string
	for _, l := range s.logins {
		for _, m := range l.members {
			if m.entry == nil || m.client == nil || !m.client.Online() || s.doubt != "" {
				continue
			}
			if !s.readsSeen(m) {
				readers = append(readers, m.id)
			}
			if !s.isWatched(m.client) {
				writers = append(writers, m.id)
			}
		}
	}
	if readers != nil {
		s.note("The filters of %s are not known for certain. %s", show.List(readers, 3), model.SeeDoctor)
	}
	if writers != nil {
		s.note("Not all that is published by %s was seen. Listen for longer with --for, or draft from a capture or a debug log.", show.List(writers, 3))
	}
}

// noteWithheld is for a listed client that is starved today. The draft grants nothing new, so it would undo a later fix.
func (s *site) noteWithheld() {
	var starved []string
	for _, l := range s.logins {
		for _, m := range l.members {
			for _, h := range m.holds {
				if m.entry != nil && h.now != nil && h.now.Rights != nil && h.now.Rights.Extent == access.None && !topic.IsSystem(h.now.Path()) {
					starved = append(starved, Loss{m.id, h.filter}.String())
				}
			}
		}
	}
	if starved != nil {
		s.note("Today's rules withhold everything from %s, and so does the draft. If that is not meant, mend it first and draft again.", show.List(starved, 3))
	}
}
