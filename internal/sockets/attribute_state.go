package sockets

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/infer"
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

const (
	// manyTopics is more than a hidden twin of them is likely to exist for.
	manyTopics = 10
	// maxTiesNamed is how many clients' ties a result lists.
	maxTiesNamed = 5
	// tieSubject names the gap that has the ties.
	tieSubject = "ties"
)

// client is what the other evidence says of a connection.
type client struct {
	*model.Session // nil if it says nothing
	known          []string
	presumed       bool // one of them may have ended
}

// unknown reports whether nothing is known of its filters.
func (c client) unknown() bool {
	return len(c.known) == 0 && (c.Session == nil || !c.AllSubscriptionsSeen)
}

func (c client) version() int {
	switch {
	case c.Session == nil || c.Protocol == "" || c.Bridge:
		return 0
	case strings.HasPrefix(c.Protocol, "5"):
		return 5
	case strings.HasPrefix(c.Protocol, "3"):
		return 3
	}
	return 0
}

// clients lists those that have a connection, by its name.
func (a *attribution) clients() map[string]client {
	all := map[string]client{}
	a.source.Store.EachClient(func(s *model.Session, holdings []*model.Holding) {
		if s.Socket == nil {
			return
		}
		c := client{Session: s}
		for _, h := range holdings {
			if !h.Inferred {
				c.known = append(c.known, h.Filter)
				c.presumed = c.presumed || h.Presumed
			}
		}
		all[evidence.CanonicalAddress(s.Address)] = c
	})
	return all
}

// statement is what has been said of a connection.
type statement struct {
	name       string    // its client's
	at         time.Time // the start of the last round that looked at it
	inferences []evidence.Inference
	publishes  []model.Published
	ties       []infer.Tie
	disputed   bool // it is sent what its known filters do not match
}

// keepStatements has one statement for each open connection, and no others.
func (a *attribution) keepStatements(open []series) {
	kept := make(map[uint64]*statement, len(open))
	for _, s := range open {
		if kept[s.Cookie] = a.stated[s.Cookie]; kept[s.Cookie] == nil {
			kept[s.Cookie] = new(statement)
		}
	}
	a.stated = kept
}

// sight is what the probe could see in a round.
type sight struct {
	branches []string
	topics   *topic.Tree
}

func newSight(branches, topics []string) sight { return sight{branches, topic.NewTree(topics)} }

func (in sight) hasTraffic(filter string) bool {
	return in.topics.Any(topic.Path(filter), func(int32) bool { return true })
}

// hides reports whether a filter may bring messages that the probe is not sent.
func (in sight) hides(filter string) bool {
	return !topic.Covered(in.branches, topic.Path(filter)) || !in.hasTraffic(filter)
}

// state replaces what was said of a connection, but for branches that were silent this time.
func (a *attribution) state(s series, c client, r infer.Result, in sight, since time.Time) {
	said := a.stated[s.Cookie]
	said.name, said.ties, said.disputed = s.Name, nil, false
	if c.Session != nil {
		said.name = c.Name()
	}
	// A reader that has stalled fits nothing, and still holds its filters.
	lost := r.Sent.Explained == 0 || s.Queued >= highBacklog
	if !lost || len(r.Sent.Filters) > 0 {
		said.inferences = slices.DeleteFunc(said.inferences, func(i evidence.Inference) bool { return in.hasTraffic(i.Filter) })
	}
	for _, f := range r.Sent.Filters {
		if !believable(f, c, in) {
			continue
		}
		said.inferences = append(said.inferences, a.inferences(f, c, r)...)
		listed := c.Session != nil && (c.AllSubscriptionsSeen || len(c.known) > 0 && !c.presumed)
		// A source may not yet have told of a new connection's filters.
		said.disputed = said.disputed || listed && f.Confidence == infer.High && s.first == 0 && s.Queued < highBacklog
	}
	if c.unknown() {
		said.ties = r.Sent.Ties
	}

	said.publishes = slices.DeleteFunc(said.publishes, func(p model.Published) bool { return in.hasTraffic(p.Branch) })
	for _, f := range r.Published.Filters {
		if f.Confidence != infer.Low && f.QoS != nil {
			said.publishes = append(said.publishes, model.Published{Branch: f.Path, QoS: *f.QoS, Messages: uint64(f.Messages), Inferred: true})
		}
	}
	e := a.source.evidence
	e.Infer(since, s.Name, said.inferences)
	e.Publishes(s.Name, said.publishes)
	e.Explained(s.Name, r.Sent.Explained)
}

// believable is false for a filter that is too weak to accuse a client with.
func believable(f infer.Filter, c client, in sight) bool {
	if len(c.known) == 0 {
		return f.Confidence != infer.Low || f.Rough || !topic.HasWildcard(f.Path)
	}
	// Its bytes may be those of a known filter's hidden topics.
	return f.Confidence != infer.Low && (len(f.Topics) >= manyTopics || !slices.ContainsFunc(c.known, in.hides))
}

func (a *attribution) inferences(f infer.Filter, c client, r infer.Result) []evidence.Inference {
	one := evidence.Inference{
		Filter: f.Path, Narrowest: f.Narrowest, QoS: f.QoS, Confidence: string(f.Confidence),
		Rate: new(float64(f.Messages) / r.Seconds), Note: note(f, r.Sent),
	}
	if f.Members > 0 {
		one.Filter = "$share/?/" + f.Path
	}
	if c.Session == nil || f.Members > 0 {
		return []evidence.Inference{one}
	}
	approved := approvedFor(f, a.Approved(c.Session))
	if approved == nil {
		return []evidence.Inference{one}
	}
	var all []evidence.Inference
	for _, path := range approved {
		all = append(all, evidence.Inference{Filter: path, Narrowest: path, QoS: one.QoS, Confidence: one.Confidence, Note: one.Note})
	}
	return all
}

// approvedFor returns approved filters that match the same topics as a wider one, if there are such.
// The bytes cannot tell them apart, so the client is not accused of the wider.
func approvedFor(f infer.Filter, approved []string) (paths []string) {
	for _, filter := range approved {
		both, overlap := topic.Intersect(topic.Path(filter), f.Path)
		if overlap && !slices.Contains(paths, both) && slices.ContainsFunc(f.Topics, func(name string) bool { return topic.Match(both, name) }) {
			paths = append(paths, both)
		}
	}
	if slices.Contains(paths, f.Path) || slices.ContainsFunc(f.Topics, func(name string) bool { return !topic.MatchAny(paths, name) }) {
		return nil
	}
	return paths
}

func note(f infer.Filter, sent infer.Flow) string {
	what := show.Plural(f.Messages, "message") + " on " + show.Plural(len(f.Topics), "topic")
	if f.Rough {
		return "Inferred with low confidence: its connection carries about the volume of " + what + ", but not their exact bytes."
	}
	text := fmt.Sprintf("Inferred with %s confidence from its connection's bytes, which fit %s; the real filter may be wider.", f.Confidence, what)
	if topic.Literals(f.Narrowest) > topic.Literals(f.Path) {
		text += " It may also be as narrow as " + f.Narrowest + "."
	}
	if f.Members > 0 {
		text += fmt.Sprintf(" It gets one message in %d, like a member of a share group.", f.Members)
	}
	if sent.Explained < 0.99 {
		text += " " + show.Percent(1-sent.Explained) + " of its bytes are unexplained."
	}
	return text
}

// stateGaps reports the clients whose bytes contradict their filters, and those whose bytes fit several.
func (a *attribution) stateGaps() {
	var disputed, ties []string
	for _, said := range a.stated {
		if said.disputed {
			disputed = append(disputed, said.name)
		}
		for _, tie := range said.ties {
			ties = append(ties, said.name+" is sent one of "+listOf(tie.Paths, tie.Count, ", "))
		}
	}
	e := a.source.evidence
	e.Withdraw(model.BytesDisagree, a.disputed)
	a.disputed = ""
	if len(disputed) > 0 {
		a.disputed = slices.Min(disputed)
		e.Gap(model.Gap{Code: model.BytesDisagree, Affects: model.Subscriptions, Count: len(disputed), Subject: a.disputed})
	}
	if len(ties) == 0 {
		e.Withdraw(model.SourceOmits, tieSubject)
		return
	}
	slices.Sort(ties)
	cause := "some topics carry the same bytes at the same times, so " + listOf(ties[:min(len(ties), maxTiesNamed)], len(ties), "; ")
	e.Gap(model.Gap{Code: model.SourceOmits, Subject: tieSubject, Count: len(ties), Cause: cause})
}

// listOf words the first few of some items.
func listOf(first []string, count int, separator string) string {
	text := strings.Join(first, separator)
	if count > len(first) {
		text += fmt.Sprintf("%sand %d more", separator, count-len(first))
	}
	return text
}
