package infer

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"mqttaudit/internal/evidence"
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

// Client is what the other evidence says of a connection.
type Client struct {
	*model.Session // nil if it says nothing
	Known          []string
	presumed       bool // one of them may have ended
}

// Unknown reports whether nothing is known of its filters.
func (c Client) Unknown() bool {
	return len(c.Known) == 0 && (c.Session == nil || !c.AllSubscriptionsSeen)
}

// Version is for a Connection.
func (c Client) Version() int {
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

// Clients lists the clients that a source has a connection of, by their canonical addresses.
func Clients(store *evidence.Store, has func(*model.Session) bool) map[string]Client {
	all := map[string]Client{}
	store.EachClient(func(s *model.Session, holdings []*model.Holding) {
		if !has(s) {
			return
		}
		c := Client{Session: s}
		for _, h := range holdings {
			if !h.Inferred {
				c.Known = append(c.Known, h.Filter)
				c.presumed = c.presumed || h.Presumed
			}
		}
		all[evidence.CanonicalAddress(s.Address)] = c
	})
	return all
}

// Statement is what has been said of a connection.
type Statement struct {
	Inferences []evidence.Inference
	Publishes  []model.Published
	Disputed   bool // it is sent what its known filters do not match

	name string // its client's
	ties []Tie
}

// Subject is the connection that a Result is about.
type Subject struct {
	Client
	Peer string // its address
	// Backlogged is set if it is behind with reading, and Young if it began after the Trace.
	Backlogged, Young bool
}

// Sight is what a Trace could see, and what the policy gives each client.
type Sight struct {
	branches []string
	topics   *topic.Tree
	approved func(*model.Session) []string
}

// NewSight takes the branches that a Trace has in full. Approved may be nil.
func NewSight(branches, topics []string, approved func(*model.Session) []string) Sight {
	return Sight{branches, topic.NewTree(topics), approved}
}

func (in Sight) hasTraffic(filter string) bool {
	return in.topics.Any(topic.Path(filter), func(int32) bool { return true })
}

// hides reports whether a filter may bring messages that the probe is not sent.
func (in Sight) hides(filter string) bool {
	return !topic.Covered(in.branches, topic.Path(filter)) || !in.hasTraffic(filter)
}

// Update replaces what was said of a connection, but for branches that were silent this time.
func (said *Statement) Update(s Subject, r Result, in Sight) {
	c := s.Client
	said.name, said.ties, said.Disputed = s.Peer, nil, false
	if c.Session != nil {
		said.name = c.Name()
	}
	// A reader that has stalled fits nothing, and still holds its filters.
	lost := r.Sent.Explained == 0 || s.Backlogged
	if !lost || len(r.Sent.Filters) > 0 {
		said.Inferences = slices.DeleteFunc(said.Inferences, func(i evidence.Inference) bool { return in.hasTraffic(i.Filter) })
	}
	for _, f := range r.Sent.Filters {
		if !believable(f, c, in) {
			continue
		}
		said.Inferences = append(said.Inferences, in.inferences(f, c, r)...)
		listed := c.Session != nil && (c.AllSubscriptionsSeen || len(c.Known) > 0 && !c.presumed)
		// A source may not yet have told of a new connection's filters.
		said.Disputed = said.Disputed || listed && f.Confidence == High && !s.Young && !s.Backlogged
	}
	if c.Unknown() {
		said.ties = r.Sent.Ties
	}

	said.Publishes = slices.DeleteFunc(said.Publishes, func(p model.Published) bool { return in.hasTraffic(p.Branch) })
	for _, f := range r.Published.Filters {
		if f.Confidence != Low && f.QoS != nil {
			said.Publishes = append(said.Publishes, model.Published{Branch: f.Path, QoS: *f.QoS, Messages: uint64(f.Messages), Inferred: true})
		}
	}
}

// believable is false for a filter that is too weak to accuse a client with.
func believable(f Filter, c Client, in Sight) bool {
	if len(c.Known) == 0 {
		return f.Confidence != Low || f.Rough || !topic.HasWildcard(f.Path)
	}
	// Its bytes may be those of a known filter's hidden topics.
	return f.Confidence != Low && (len(f.Topics) >= manyTopics || !slices.ContainsFunc(c.Known, in.hides))
}

func (in Sight) inferences(f Filter, c Client, r Result) []evidence.Inference {
	one := evidence.Inference{
		Filter: f.Path, Narrowest: f.Narrowest, QoS: f.QoS, Confidence: string(f.Confidence),
		Rate: new(float64(f.Messages) / r.Seconds), Note: note(f, r.Sent),
	}
	if f.Members > 0 {
		one.Filter = "$share/?/" + f.Path
	}
	if c.Session == nil || f.Members > 0 || in.approved == nil {
		return []evidence.Inference{one}
	}
	approved := approvedFor(f, in.approved(c.Session))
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
func approvedFor(f Filter, approved []string) (paths []string) {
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

func note(f Filter, sent Flow) string {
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

// Gaps states a source's gaps about its Statements, and withdraws them again.
type Gaps struct {
	disputed string // the subject of the one that is stated
}

// Disputed reports whether some client's bytes contradict its filters.
func (g *Gaps) Disputed() bool { return g.disputed != "" }

// State reports the clients whose bytes contradict their filters, and those whose bytes fit several.
func (g *Gaps) State(e *evidence.Source, all iter.Seq[*Statement]) {
	var disputed, ties []string
	for said := range all {
		if said.Disputed {
			disputed = append(disputed, said.name)
		}
		for _, tie := range said.ties {
			ties = append(ties, said.name+" is sent one of "+listOf(tie.Paths, tie.Count, ", "))
		}
	}
	e.Withdraw(model.BytesDisagree, g.disputed)
	g.disputed = ""
	if len(disputed) > 0 {
		g.disputed = slices.Min(disputed)
		e.Gap(model.Gap{Code: model.BytesDisagree, Affects: model.Subscriptions, Count: len(disputed), Subject: g.disputed})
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
