package infer

import (
	"slices"
	"strings"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/topic"
)

// Confidence is how far a Filter can be relied on.
type Confidence string

// The degrees of confidence.
const (
	Low    Confidence = "low"
	Medium Confidence = "medium"
	High   Confidence = "high"
)

// Result is what a connection's counters show.
type Result struct {
	Sent, Published Flow
	Seconds         float64 // that they were compared for
	// Carried has the known filters, if the connection fits to the byte.
	Carried []evidence.Carried
}

// Flow is one direction of a connection.
type Flow struct {
	// Filters is empty if nothing fits, or if there is nothing that the known filters do not explain.
	Filters []Filter
	Ties    []Tie
	Bytes   int
	// Fit is the share of the busy readings that agree to the byte, and Explained
	// the share of the bytes that messages and control packets account for.
	Fit, Explained float64
	// Overhead is what TLS and MQTT 5 add to each message, if there is an exact fit.
	Overhead int
}

// Named reports whether filters that a Statement takes account for all the messages.
func (f Flow) Named() bool {
	weak := func(f Filter) bool { return f.Confidence == Low || f.QoS == nil }
	return (f.Bytes == 0 || f.Explained >= 0.99) && len(f.Ties) == 0 && !slices.ContainsFunc(f.Filters, weak)
}

// Filter stands for some topics that a connection carries.
type Filter struct {
	// Path is the filter as people write one, and Narrowest the least that covers its Topics.
	Path, Narrowest string
	Topics          []string
	Messages        int
	// QoS is nil if the messages do not show it. A subscription's may be higher than its messages'.
	QoS *int
	// Members is the size of the share group that takes turns at it, or 0.
	Members    int
	Confidence Confidence
	// Rough is set if only the volume agrees.
	Rough bool
}

// Tie is filters that fit equally well, of which the connection has one.
type Tie struct {
	Paths []string // the first few
	Count int
}

// Explain compares a connection with the Trace. It returns false if they have too few readings in common.
func (a *Analysis) Explain(c Connection) (Result, bool) {
	a.useLearned()
	sent, received, ok := a.resample(c.Readings)
	if !ok {
		return Result{}, false
	}
	known := a.knownParts(c.Known)
	out := a.newSearch(sent, c.framings(), nil, received.total()).solve(known, brokerStyles)
	// Each direction has the other's acknowledgements, and the same TLS and MQTT version.
	in := a.newSearch(received, c.framings(), nil, sent.total())
	if out.carries() {
		in = a.newSearch(received, out.best.usual().withLongAcks(), out.acknowledged(), sent.total())
	}
	in = in.solve(nil, clientStyles)
	if in.carries() && out.best.misses > 0 && len(in.acknowledged()) > 0 {
		again := a.newSearch(sent, []framing{in.best.usual()}, in.acknowledged(), received.total()).solve(known, brokerStyles)
		if again.best.misses < out.best.misses {
			out = again
		}
	}

	r := Result{Seconds: (a.times[sent.first+len(out.steps)] - a.times[sent.first]).Seconds()}
	r.Sent, r.Published = out.sentFlow(c.Known), in.publishedFlow()
	r.Carried = out.carried(c.Known)
	return r, true
}

// knownParts lists the ways in which known filters may be served: each by itself, or with one copy of what they share.
func (a *Analysis) knownParts(filters []string) (ways [][]part) {
	all := a.matching(filters)
	if len(all.topics) == 0 {
		return nil
	}
	ways = append(ways, []part{{candidate: all}})
	if len(filters) == 1 || len(filters) > maxFilters {
		return ways
	}
	var each, once []part
	for _, filter := range filters {
		c := a.matching([]string{filter})
		each = append(each, part{candidate: c})
		if left := a.without(c, a.topicsOf(once...)); left != nil {
			once = append(once, part{candidate: left})
		}
	}
	return append(ways, once, each)
}

// solve searches only if the known filters leave something over, and in the rarer
// styles only if the usual ones do. It returns the search that fared better.
func (s *search) solve(known [][]part, styles func(framing) []framing) *search {
	var framings []framing
	for _, f := range s.framings {
		framings = append(framings, styles(f)...)
	}
	rare := s.newSearch(s.series, framings, s.acked, s.reverse)
	for _, x := range []*search{s, rare} {
		for _, parts := range known {
			x.try(parts)
		}
		if x.best.lost == 0 {
			return x
		}
	}
	s.run()
	if s.best.lost == 0 || s.agreement() >= highFit && s.best.controls <= len(s.steps)/2 {
		return s
	}
	if rare.run(); rare.best.misses < s.best.misses && rare.agreement() >= highFit {
		return rare
	}
	return s
}

// acknowledged is the best fit's messages at QoS 1, and twice those at QoS 2.
func (s *search) acknowledged() (acked []int32) {
	for _, p := range s.best.parts {
		for _, i := range s.messagesOf(p.candidate) {
			if p.qos1 && s.trace.qos[s.trace.messages[i].topic] != atQoS0 {
				acked = append(acked, slices.Repeat([]int32{i}, s.best.qos(true))...)
			}
		}
	}
	slices.Sort(acked)
	return acked
}

// sentFlow leaves out what known filters match.
func (s *search) sentFlow(known []string) Flow {
	flow := s.flow()
	held := s.matching(known)
	covered := s.topicsOf(part{candidate: held})
	if !s.carries() {
		if c, explained := s.rough(held); c != nil {
			flow.Explained = explained
			if !covered.covers(c) {
				filter := s.name(c.topics)
				filter.Messages, filter.Confidence, filter.Rough = s.count(c), Low, true
				flow.Filters = []Filter{filter}
			}
		}
		return flow
	}
	for i, p := range s.best.parts {
		if covered.covers(p.matched()) || s.standsForQoS(i) {
			continue
		}
		v := s.judge(i)
		if v.tie.Count > 0 {
			flow.Ties = append(flow.Ties, v.tie)
			continue
		}
		filter := s.name(p.matched().topics)
		filter.Messages, filter.Members, filter.Confidence = s.count(p.candidate), p.members, v.confidence
		// A delivery at QoS 0 shows the subscription's QoS only if it was published at more.
		lowered := slices.ContainsFunc(s.messagesOf(p.candidate), func(m int32) bool { return s.trace.qos[s.trace.messages[m].topic] == atQoS1 })
		if v.showsQoS && (p.qos1 || lowered) {
			filter.QoS = new(s.best.qos(p.qos1))
		}
		flow.Filters = append(flow.Filters, filter)
	}
	return flow
}

// standsForQoS reports whether a part is no filter, but the topics of a later one that have another QoS.
func (s *search) standsForQoS(i int) bool {
	return slices.ContainsFunc(s.best.parts[i+1:], func(wider part) bool {
		return wider.from != nil && s.topicsOf(wider).covers(s.best.parts[i].matched())
	})
}

func (s *search) publishedFlow() Flow {
	flow := s.flow()
	if !s.carries() {
		return flow
	}
	for i, p := range s.best.parts {
		v := s.judge(i)
		if v.tie.Count > 0 {
			flow.Ties = append(flow.Ties, v.tie)
			continue
		}
		if p.members > 0 { // several publishers take turns at a branch
			v.confidence = Low
		}
		byQoS := map[bool][]int32{}
		earlier := s.topicsOf(s.best.parts[:i]...)
		for _, id := range p.matched().topics {
			if earlier[id] {
				continue
			}
			qos1 := p.qos1 && s.trace.qos[id] != atQoS0
			byQoS[qos1] = append(byQoS[qos1], id)
		}
		for _, qos1 := range eitherQoS {
			if topics := byQoS[qos1]; topics != nil {
				filter := s.name(topics)
				filter.Messages, filter.Confidence = s.count(s.candidate(topics))/max(1, p.members), v.confidence
				if v.showsQoS {
					filter.QoS = new(s.best.qos(qos1))
				}
				flow.Filters = append(flow.Filters, filter)
			}
		}
	}
	return flow
}

// count is a candidate's messages over the series.
func (s *search) count(c *candidate) int {
	from, _ := slices.BinarySearch(s.messagesOf(c), int32(s.cuts[s.first]))
	to, _ := slices.BinarySearch(s.messagesOf(c), int32(s.cuts[s.first+len(s.steps)]))
	return to - from
}

// name finds the filter for some topics.
func (a *Analysis) name(topics []int32) (f Filter) {
	for _, id := range topics {
		f.Topics = append(f.Topics, a.trace.names[id])
	}
	slices.SortFunc(f.Topics, strings.Compare)
	if found := a.tree.Explain(topics, func(int32) bool { return true }); len(found) == 1 {
		f.Path, f.Narrowest = found[0].Path, found[0].Narrowest
		return f
	}
	f.Path = f.Topics[0]
	for _, name := range f.Topics {
		f.Path = topic.Join(f.Path, name)
	}
	f.Narrowest = f.Path
	return f
}
