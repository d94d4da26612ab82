package measure

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"mqttaudit/internal/access"
	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

// Rights joins the access rules to the subscriptions and the traffic. It remembers its work from one
// Snapshot to the next. The zero value is ready, and it is safe for concurrent use.
type Rights struct {
	mu       sync.Mutex
	rules    evidence.Rules
	answers  map[question]*answer
	cutbacks map[string]*cutback
	hidden   map[question]*model.Hidden
	// byClass spares listing the rules for each client of a fleet. Spare is how many more may be listed.
	byClass map[classPath]*cutback
	spare   int
}

type classPath struct{ class, path string }

// question is a path, and all that the rules may want to know of a client.
type question struct {
	path, id, user, address           string
	port                              uint16
	anonymous, self, bridge, captured bool
}

func questionOf(c *model.Session, path string) question {
	return question{path, c.ID, c.User, c.Address, c.Port, c.Anonymous, c.Self, c.Bridge, c.Wire != nil}
}

type answer struct {
	rights *model.Rights // with no traffic; nil if the rules cannot tell
	// cutback is set once the path has had traffic, if the client may not read it all.
	cutback *cutback
}

// Fill gives a Snapshot that has its traffic the Rights of each subscription, and what is Hidden of each branch.
// It returns the gaps that follow, those of the rules under the name of their source.
func (m *Rights) Fill(s *model.Snapshot, rules evidence.Rules, source string, recent bool) []model.Gap {
	if rules == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	mostlyGone := len(m.answers) > 2*len(s.Subscriptions)+1000
	if rules != m.rules || mostlyGone {
		m.rules = rules
		m.answers, m.cutbacks, m.hidden = map[question]*answer{}, map[string]*cutback{}, map[question]*model.Hidden{}
		m.byClass, m.spare = map[classPath]*cutback{}, maxListed
	}
	s.Rules = rules
	gaps := m.fillBranches(s)
	if complete := m.fillSubscriptions(s, recent); !complete {
		gaps = append(gaps, model.Gap{
			Source: source, Code: model.LimitReached, Affects: model.Access,
			Cause: show.Count(maxChecks) + " topics, or " + show.Count(maxListed) + " rules, to check for clients with rights of their own",
		})
	}
	return gaps
}

// grantedAlready is the rights of a filter that is held, whatever the rules would say of it now.
var grantedAlready = &model.Rights{Answer: access.Answer{Extent: access.All, Line: access.Line{File: "the broker", Text: "it checks a filter only at SUBSCRIBE"}}}

func (m *Rights) fillSubscriptions(s *model.Snapshot, recent bool) (complete bool) {
	type cutSubscription struct {
		*model.Subscription
		cutback *cutback
	}
	var cut []cutSubscription
	stale := map[*cutback]bool{}
	complete = true
	for i := range s.Subscriptions {
		sub := &s.Subscriptions[i]
		c, path := s.Client(sub.Client).Session, topic.Path(sub.Filter)
		a := m.answer(c, path)
		sub.Rights = a.rights
		if s.Broker.ChecksOnlySubscribe && (a.rights == nil || a.rights.Extent != access.All) {
			sub.Rights = grantedAlready
			continue
		}
		if a.rights == nil || a.rights.Extent == access.All || sub.Load == nil || sub.Load.Topics == 0 {
			continue
		}
		if a.cutback == nil {
			a.cutback = m.cutback(c, path)
		}
		if a.cutback == nil {
			complete = false
			continue
		}
		if b := a.cutback; b.isStale(sub.Load, s.End) {
			b.load, b.at = sub.Load, s.End
			stale[b] = true
		}
		cut = append(cut, cutSubscription{sub, a.cutback})
	}
	if len(stale) > 0 {
		weigh(slices.Collect(maps.Keys(stale)), m.rules, s.AllTopics)
	}
	for _, sub := range cut {
		sub.Rights = sub.cutback.addTo(sub.Subscription, recent)
		complete = complete && !sub.cutback.cut
	}
	return complete
}

func (m *Rights) answer(c *model.Session, path string) *answer {
	q := questionOf(c, path)
	a := m.answers[q]
	if a == nil {
		a = new(answer)
		if said, known := m.rules.Read(c, path); known {
			a.rights = &model.Rights{Answer: said}
		}
		m.answers[q] = a
	}
	return a
}

// cutback is nil once too many rules have been listed.
func (m *Rights) cutback(c *model.Session, path string) *cutback {
	like := classPath{m.rules.Class(c), path}
	if b := m.byClass[like]; b != nil || m.spare < 0 {
		return b
	}
	rules := m.rules.ReadRules(c, path)
	m.spare -= max(0, len(rules)-fewListed)
	var key strings.Builder
	key.WriteString(path)
	for _, rule := range rules {
		key.WriteString("\x00" + rule.Filter + "\x00" + strconv.FormatBool(rule.Allow))
	}
	b := m.cutbacks[key.String()]
	if b == nil {
		b = newCutback(c, path, rules)
		m.cutbacks[key.String()] = b
	}
	m.byClass[like] = b
	return b
}

// addTo returns a subscription's rights with the traffic that is withheld, or nil if that cannot be told.
func (b *cutback) addTo(sub *model.Subscription, recent bool) *model.Rights {
	if b.undecided {
		return nil
	}
	rate := sub.Load.Rate
	if recent {
		rate = sub.Load.Windows.Last15m.Rate
	}
	share := float64(b.messages) / float64(b.load.Messages)
	return &model.Rights{Answer: sub.Rights.Answer, WithheldTopics: b.topics, WithheldRate: rate * share, WithheldTopic: b.example}
}

const countTopics = "$SYS/#"

// fillBranches finds the branches in which others may publish what the auditor may not read.
func (m *Rights) fillBranches(s *model.Snapshot) (gaps []model.Gap) {
	i := slices.IndexFunc(s.Clients, func(c model.Client) bool { return c.Self && c.Online() })
	if i < 0 {
		return nil
	}
	auditor := s.Clients[i].Session
	if said, known := m.rules.Read(auditor, countTopics); known && said.Extent == access.None {
		s.Coverage.ShowCounts = new(unlessBorrowed(s, m.rules.LetAuditorRead(auditor, countTopics)))
	}
	for i := range s.Branches {
		b := &s.Branches[i]
		if !b.Measured || s.Broker.ChecksOnlySubscribe {
			continue
		}
		q := questionOf(auditor, b.Filter)
		if _, asked := m.hidden[q]; !asked {
			m.hidden[q] = m.hiddenIn(auditor, b.Filter)
		}
		if hidden := m.hidden[q]; hidden != nil {
			b.Hidden = &model.Hidden{Filter: hidden.Filter, Change: unlessBorrowed(s, hidden.Change)}
			gaps = append(gaps, model.Gap{Source: "probe", Code: model.BranchHidden, Affects: model.Traffic, Subject: b.Filter, Cause: b.Hidden.Filter})
		}
	}
	return gaps
}

// unlessBorrowed keeps a wider right for the auditor from going to the site's own clients.
func unlessBorrowed(s *model.Snapshot, grant model.Step) model.Step {
	if !s.BorrowsLogin() {
		return grant
	}
	return model.Step{Do: "Other clients use the login " + s.Broker.Login + ", so give the auditor one of its own."}
}

func (m *Rights) hiddenIn(auditor *model.Session, branch string) *model.Hidden {
	if whole, known := m.rules.Read(auditor, branch); !known || whole.Extent == access.All {
		return nil
	}
	for _, writable := range m.rules.Writable() {
		part, overlaps := topic.Intersect(writable, branch)
		if !overlaps {
			continue
		}
		if said, known := m.rules.Read(auditor, part); known && said.Extent != access.All {
			return &model.Hidden{Filter: part, Change: m.rules.LetAuditorRead(auditor, branch)}
		}
	}
	return nil
}
