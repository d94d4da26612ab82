package infer

import (
	"math"
	"slices"
	"sort"
	"time"

	"mqttaudit/internal/topic"
)

const (
	// A counter may be this far ahead of the trace or behind it: usually, and on a busy machine.
	tightSlack = 50 * time.Millisecond
	looseSlack = 300 * time.Millisecond
	// MaxReadings is the most times that an Analysis uses. More are thinned out.
	MaxReadings = 160
	// minIntervals is the fewest stretches between readings that say anything.
	minIntervals = 4
)

// Reading is a connection's byte counters, as the broker's end sees them.
type Reading struct {
	At             time.Time
	Sent, Received uint64
}

// Connection is what is known of one connection.
type Connection struct {
	// Readings are in order. A counter is taken to stand still from one to the next.
	Readings []Reading
	TLS      bool // false if it is not known
	Version  int  // 5, 3 for MQTT 3.1 and 3.1.1, or 0 if it is not known
	// Known is the filters that it is known to hold.
	Known []string
}

// Analysis compares connections with one Trace. It is not safe for concurrent use.
type Analysis struct {
	trace *Trace
	tree  *topic.Tree
	times []time.Duration
	// cuts is how many messages came before each time, and interval which times each message is between, or -1.
	cuts         []int
	interval     []int16
	tight, loose []window // by time

	candidates []*candidate
	single     []*candidate          // by topic
	wide       map[string]*candidate // the others, by keyOf their topics
	shared     []int32               // scratch space
	tracker    tracker
	learned    map[int32]topicQoS // and not yet used
}

// window is the fewest and the most messages that a reading may have counted.
type window struct{ from, to int32 }

// Analyse takes over a Trace, for connections that were all read at these times.
// If the connection that the Trace came by was read too, it shows exactly which
// messages came before each reading; own may be nil.
// The result is nil if the Trace spans too few of the times.
func Analyse(t *Trace, times []time.Time, own *Connection) *Analysis {
	t.dropOverflow()
	a := &Analysis{trace: t, tree: topic.NewTree(t.names), learned: map[int32]topicQoS{}}
	for _, at := range times {
		if since := at.Sub(t.start); since >= looseSlack && since <= t.length-looseSlack {
			a.times = append(a.times, since)
		}
	}
	if len(a.times) <= minIntervals {
		return nil
	}
	a.times = thin(a.times, MaxReadings)
	a.cut()
	a.findCandidates()
	if own != nil && a.align(own) {
		a.cut()
		a.findCandidates()
	}
	return a
}

// mostBytes is the most that is weighed. The search adds and multiplies such sums, which takes room if an int has 32 bits.
const mostBytes = math.MaxInt / 16

// dropOverflow ends the Trace before its size outgrows a load's figures.
func (t *Trace) dropOverflow() {
	var size int64
	for i, m := range t.messages {
		size += int64(t.packet(m, asV5|asQoS1))
		if size > min(math.MaxInt32, mostBytes) {
			t.messages, t.length = t.messages[:i], m.at
			return
		}
	}
}

func thin(times []time.Duration, most int) (kept []time.Duration) {
	for chunk := range slices.Chunk(times, (len(times)+most-1)/most) {
		kept = append(kept, chunk[0])
	}
	return kept
}

// cut places the readings among the messages.
func (a *Analysis) cut() {
	messages := a.trace.messages
	before := func(at time.Duration) int32 {
		return int32(sort.Search(len(messages), func(i int) bool { return messages[i].at > at }))
	}
	a.cuts, a.tight, a.loose = nil, nil, nil
	for _, at := range a.times {
		a.cuts = append(a.cuts, int(before(at)))
		a.tight = append(a.tight, window{before(at - tightSlack), before(at + tightSlack)})
		a.loose = append(a.loose, window{before(at - looseSlack), before(at + looseSlack)})
	}
	a.interval = slices.Repeat([]int16{-1}, len(messages))
	for k, end := range a.cuts[1:] {
		for i := a.cuts[k]; i < end; i++ {
			a.interval[i] = int16(k)
		}
	}
}

// series is one direction of a connection, at the Analysis's times from the first on.
type series struct {
	first  int
	counts []int // since the first
}

func (s series) total() int { return s.counts[len(s.counts)-1] }

// resample returns false if the connection lasted for too few readings, or a counter went back.
func (a *Analysis) resample(readings []Reading) (sent, received series, ok bool) {
	var base Reading
	next := 0
	for k, since := range a.times {
		at := a.trace.start.Add(since)
		for next < len(readings) && !readings[next].At.After(at) {
			next++
		}
		if next == 0 {
			continue
		}
		r := readings[next-1]
		if next == len(readings) && r.At.Before(at) {
			break
		}
		if sent.counts == nil {
			base, sent.first, received.first = r, k, k
		}
		out, in := int64(r.Sent-base.Sent), int64(r.Received-base.Received)
		if max(out, in) > mostBytes {
			break
		}
		sent.counts = append(sent.counts, int(max(0, out)))
		received.counts = append(received.counts, int(max(-1, in)))
	}
	// The kernel counts bytes twice if they are acknowledged while it reads the counters.
	for k := len(sent.counts) - 2; k > 0; k-- {
		sent.counts[k] = min(sent.counts[k], sent.counts[k+1])
	}
	return sent, received, len(sent.counts) > minIntervals && slices.IsSorted(received.counts)
}

// align moves each message to before the first reading that had counted it.
// The trace's own times are late, as TCP holds small packets back.
func (a *Analysis) align(own *Connection) bool {
	sent, _, ok := a.resample(own.Readings)
	if !ok {
		return false
	}
	late := make([]window, len(a.times))
	for k := range late {
		late[k] = window{a.tight[k].from, a.loose[k].to}
	}
	everything := a.matching([]string{"#"})
	for _, f := range own.framings() {
		for _, qos1 := range []bool{false, true} {
			t := a.newTracker(fit{framing: f, parts: []part{{candidate: everything, qos1: qos1}}}, nil)
			t.keepsPath = true
			if limit := len(sent.counts) / 10; t.follow(sent, late, limit).misses <= limit {
				a.retime(sent.first, t.positions(sent))
				return true
			}
		}
	}
	return false
}

// retime takes the number of messages before each reading, or -1 where that is not known.
func (a *Analysis) retime(first int, positions []int) {
	messages := a.trace.messages
	for k, position := range positions {
		at := a.times[first+k]
		for i := position - 1; i >= 0 && messages[i].at > at; i-- {
			messages[i].at = at
		}
		for i := position; i >= 0 && i < len(messages) && messages[i].at <= at; i++ {
			messages[i].at = at + 1
		}
	}
}

// matching is the topics that any of some filters match.
func (a *Analysis) matching(filters []string) *candidate {
	var topics []int32
	for _, filter := range filters {
		a.tree.Any(topic.Path(filter), func(id int32) bool {
			topics = append(topics, id)
			return false
		})
	}
	slices.Sort(topics)
	return a.set(slices.Compact(topics))
}

// LearnQoS finds the QoS of the topics that a connection publishes, where the Trace does not know it.
// Call it for every connection before Explain, which needs it for those that are sent some of each QoS.
func (a *Analysis) LearnQoS(c Connection) {
	sent, received, ok := a.resample(c.Readings)
	if !ok {
		return
	}
	s := a.newSearch(received, c.framings(), nil, sent.total()).solve(nil, clientStyles)
	if !s.carries() || s.agreement() < highFit {
		return
	}
	for i, p := range s.best.parts {
		v := s.judge(i)
		if !v.showsQoS || v.confidence == Low && v.equals == nil {
			continue
		}
		for _, c := range append(v.equals, p.matched()) { // twins need only agree, whichever is whose
			a.learn(c, p.qos1)
		}
	}
}

// learn takes back a QoS that two publishers disagree on.
func (a *Analysis) learn(c *candidate, qos1 bool) {
	qos := atQoS0
	if qos1 {
		qos = atQoS1
	}
	for _, id := range c.topics {
		switch before, seen := a.learned[id]; {
		case a.trace.qos[id] != unknownQoS:
		case seen && before != qos:
			a.learned[id] = unknownQoS
		default:
			a.learned[id] = qos
		}
	}
}

// useLearned sizes the candidates again, by the QoS that has been learned since the last time.
func (a *Analysis) useLearned() {
	if len(a.learned) == 0 {
		return
	}
	for id, qos := range a.learned {
		a.trace.qos[id] = qos
	}
	clear(a.learned)
	a.findCandidates()
}
