package capture

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

const (
	// A client that gets less than this share of its topics' messages is taken for a group member.
	fractionBelow = 0.8
	// fewDeliveries is too few to measure a share by.
	fewDeliveries = 8
	// deliveryTime is how long before the end a message must be published for its absence to count.
	deliveryTime = 500 * time.Millisecond
)

// reader is a connection whose filters are not all known.
type reader struct {
	*conn
	end   time.Time // of its deliveries
	known []string  // the paths that are

	got      map[int32]delivery // what those do not explain
	gotIDs   []int32            // its keys, in order
	messages int
	span     string // the narrowest path over it, leaving out $ topics
}

// infer states the fewest filters that explain what each connection was sent.
func (c *Capture) infer(readers []*reader) {
	if len(readers) == 0 {
		return
	}
	names := make([]string, len(c.topics.topics))
	for id := range names {
		names[id] = c.topics.topics[id].name
	}
	tree := topic.NewTree(names)
	for _, r := range readers {
		r.findUnexplained(names)
	}
	for _, r := range readers {
		var subs []evidence.Inference
		if len(r.got) > 0 {
			subs = r.infer(tree, readers)
		}
		c.source.Infer(r.since, r.name, subs)
	}
}

func (r *reader) findUnexplained(names []string) {
	var index topic.Index[bool]
	for _, path := range r.known {
		index.Add(path, true)
	}
	r.got = map[int32]delivery{}
	for id, d := range r.delivered {
		if len(index.Match(nil, names[id])) == 0 {
			r.got[id] = d
			r.messages += int(d.messages)
		}
	}
	r.gotIDs = slices.Sorted(maps.Keys(r.got))
	for _, id := range r.gotIDs {
		switch name := names[id]; {
		case topic.IsSystem(name):
		case r.span == "":
			r.span = name
		case !topic.Match(r.span, name):
			r.span = topic.Join(r.span, name)
		}
	}
}

// share is the part of some topics' messages that the reader received, or 1 if too few were seen.
func (r *reader) share(ids []int32) float64 {
	var got, sent int
	for _, id := range ids {
		if t := &r.topics.topics[id]; t.messages > 0 && !t.first.Before(r.since) {
			got += int(r.got[id].messages)
			sent += t.messages
		}
	}
	if !r.until.IsZero() || sent-got < fewDeliveries/2 || sent < fewDeliveries {
		return 1
	}
	return float64(got) / float64(sent)
}

func (r *reader) infer(tree *topic.Tree, readers []*reader) (subs []evidence.Inference) {
	share := r.share(r.gotIDs)
	found := tree.Explain(r.gotIDs, r.missed(share))
	// Turn-taking can give a member all of some topics and none of the others.
	if group := r.group(readers); group != nil && (share < fractionBelow || len(found) > 1) {
		found = tree.Explain(group, r.missed(1))
	}
	for _, e := range found {
		subs = append(subs, r.subscription(e))
	}
	return subs
}

// missed returns whether the reader would have been sent a topic had it held a filter for it.
func (r *reader) missed(share float64) func(int32) bool {
	until := r.end.Add(-min(deliveryTime, r.end.Sub(r.since)/10))
	needed := 0 // messages, for chance not to explain that a group member had none
	if share < fractionBelow {
		needed = int(math.Log(0.001) / math.Log(1-share))
	}
	return func(id int32) bool {
		t := &r.topics.topics[id]
		_, sent := r.delivered[id]
		return !sent && !t.refused && t.by != r.conn && t.messages >= needed && !t.first.After(until) && !t.last.Before(r.since)
	}
}

// group returns the topics of a share group: connections that each get a like
// part of one branch, and together all of it.
func (r *reader) group(readers []*reader) []int32 {
	if r.messages < fewDeliveries || !topic.HasWildcard(r.span) {
		return nil
	}
	union := map[int32]bool{}
	var members, total int
	for _, other := range readers {
		alike := math.Abs(float64(other.messages-r.messages)) <= 2+0.2*float64(r.messages)
		if alike && other.span != "" && topic.Overlap(other.span, r.span) {
			members++
			total += other.messages
			for id := range other.got {
				union[id] = true
			}
		}
	}
	sent := 0
	for id := range union {
		sent += r.topics.topics[id].messages
	}
	if members < 2 || math.Abs(float64(total-sent)) > 0.1*float64(sent) {
		return nil
	}
	return slices.Sorted(maps.Keys(union))
}

func (r *reader) subscription(e topic.Explanation) evidence.Inference {
	sub := evidence.Inference{Filter: e.Path, Narrowest: e.Narrowest}
	messages := 0
	for _, id := range e.Topics {
		d, ok := r.got[id]
		messages += int(d.messages)
		// A delivery shows the granted QoS if the broker lowered it, and a lower bound otherwise.
		lowest, _ := r.topics.topics[id].qos.Lowest()
		showsQoS := ok && (d.qos > 0 || lowest > 0)
		if showsQoS && (sub.QoS == nil || int(d.qos) > *sub.QoS) {
			sub.QoS = new(int(d.qos))
		}
	}
	if seconds := r.end.Sub(r.since).Seconds(); seconds > 0 {
		sub.Rate = new(float64(messages) / seconds)
	}
	narrower := topic.Literals(e.Narrowest) > topic.Literals(e.Path)
	switch n := len(e.Topics); {
	case n >= 10 && messages >= 50 && !narrower:
		sub.Confidence = "high"
	case n >= 3 || n == 1 && messages >= 3:
		sub.Confidence = "medium"
	default:
		sub.Confidence = "low"
	}
	var note strings.Builder
	fmt.Fprintf(&note, "Inferred with %s confidence from %s on %s; the real filter may be wider.",
		sub.Confidence, show.Plural(messages, "delivered message"), show.Plural(len(e.Topics), "topic"))
	if narrower {
		fmt.Fprintf(&note, " It may also be as narrow as %s.", e.Narrowest)
	}
	if share := r.share(e.Topics); share < fractionBelow {
		sub.Filter = "$share/?/" + e.Path
		fmt.Fprintf(&note, " It gets %s of them, like one member of a share group, unless the broker drops the rest.", show.Percent(share))
	}
	sub.Note = note.String()
	return sub
}
