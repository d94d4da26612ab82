package diagnose

import (
	"slices"
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/topic/suggest"
	"mqttaudit/probe"
	"mqttaudit/rates"
)

// maxClientFilters is how many of a client's silent filters are aligned with the topics.
const maxClientFilters = 8

// Branches lists what to measure to diagnose a client: its filters, and the
// branches above them in case # is refused.
func Branches(s *model.Snapshot, id string) []string {
	paths := []string{"#"}
	for _, sub := range held(s, id) {
		if path := topic.Path(sub.Filter); topic.Validate(path) == nil && topic.Harmless(path) && !strings.HasPrefix(path, "$SYS") && len(paths) < 100 {
			paths = append(append(paths, parents(path)...), path)
		}
	}
	return topic.WidestFirst(paths)
}

func held(s *model.Snapshot, id string) []model.Subscription {
	return slices.DeleteFunc(slices.Clone(s.Subscriptions), func(sub model.Subscription) bool { return sub.Client != id })
}

// Client explains from a measured Snapshot why someone else's subscriber gets
// nothing. It reports whether listening for longer could not change the answer.
func Client(s *model.Snapshot, all Topics, id string) (d *model.Diagnosis, settled bool) {
	n := &notes{Diagnosis: model.NewDiagnosis()}
	n.Client, n.Verdict = id, model.Receives
	n.step("The evidence is %s.", show.List(s.Coverage.Sources, 9))
	c, subs := s.Client(id), held(s, id)
	n.refusals(s, id)
	if c == nil || c.Gone {
		n.absent(s, id)
		return n.Diagnosis, n.Verdict != model.Unseen
	}
	n.step("%s is %s, with %s in sight.", id, c.State(), show.Plural(len(subs), "filter"))
	n.connection(s, c)
	if len(subs) == 0 && n.Verdict != model.Refused {
		if c.AllSubscriptionsSeen || s.Coverage.Subscriptions.Complete {
			n.fault("no-subscription", "it holds no subscription. A clean session starts empty, so a client must subscribe again after every reconnect")
		} else if len(n.Causes) == 0 {
			n.Verdict = model.Unseen
			n.cause("unseen", "its filters are out of sight. %s", s.Broker.Advice.Subscriptions)
		}
	}
	for _, sub := range subs {
		n.sharing(s, c, &sub)
		n.options(s, c, &sub)
	}
	// Only the broker's next count shows whether logged drops go on.
	settled = n.Verdict != model.Receives && n.Verdict != model.Unseen && (!c.Dropping || s.Coverage.Dropped != nil)
	certain := n.traffic(s, withSys(all, s), subs)
	certain = n.deliveries(s, c, subs) && certain
	return n.Diagnosis, settled || certain && n.Verdict != model.Unseen && !c.Dropping
}

func withSys(all Topics, s *model.Snapshot) Topics {
	return func(yield func(rates.Topic) bool) {
		for name := range s.Broker.Sys {
			if !yield(rates.Topic{Name: name, Sum: rates.Sum{Messages: 1}}) {
				return
			}
		}
		all(yield)
	}
}

// starved reports whether the client's deliveries are counted, and it had none while it was watched.
func starved(c *model.Client) bool {
	return c.Received != nil && *c.Received == 0 || c.Basis == model.Measured && c.Value() == 0
}

// deliveries checks that matching traffic reaches the client, and reports whether that is sure.
func (n *notes) deliveries(s *model.Snapshot, c *model.Client, subs []model.Subscription) (certain bool) {
	const few = 3 // the last may be on its way
	var matched uint64
	for _, sub := range subs {
		if group, _ := topic.Split(sub.Filter); sub.Load != nil && group == "" {
			matched += sub.Load.Messages
		}
	}
	switch {
	case n.Verdict != model.Receives:
	case c.Received == nil:
		n.step("What the broker really delivers to it is out of sight; a capture, or Mosquitto's `log_type all`, shows that.")
	case !starved(c):
		n.step("The broker has delivered it %s.", show.Plural(*c.Received, "message"))
		return c.Basis == model.Measured
	case matched < few:
		return false
	default:
		n.fault("acl-silent", "%s matched its filters, and the broker delivered it none. Most likely an ACL grants the filter and withholds the messages; "+
			"No Local, or a Maximum Packet Size below theirs, would do the same", show.Plural(matched, "message"))
	}
	return true
}

// fault adds a cause that keeps messages from the client.
func (n *notes) fault(code, format string, args ...any) {
	if n.cause(code, format, args...); n.Verdict != model.Refused {
		n.Verdict = model.Silent
	}
}

func (n *notes) refusals(s *model.Snapshot, id string) {
	for _, r := range s.Refusals {
		if r.Client == id && !r.Granted {
			code := "the evidence gives no code"
			if r.Code != nil {
				code = r.Code.String()
			}
			n.Verdict = model.Refused
			n.cause("not-authorized", "its SUBSCRIBE to %s was refused (%s), and it was never granted afterwards. %s",
				r.Filter, code, s.GrantAdvice(r))
		}
	}
}

func (n *notes) absent(s *model.Snapshot, id string) {
	n.step("No session of %s is in sight.", id)
	for _, d := range s.Denials {
		if d.Client == id && d.Topic == "" {
			n.Verdict = model.Refused
			n.cause("not-authorized", "its login was refused %s (%v)", show.Plural(d.Count, "time"), d.Code)
		}
	}
	hint := ""
	for _, c := range s.Clients {
		if c.ID != "" && (suggest.Fold(c.ID) == suggest.Fold(id) || strings.HasPrefix(c.ID, id)) {
			hint = " There is a client " + c.ID + "."
		}
	}
	if s.Coverage.Clients.Complete || s.Client(id) != nil {
		n.fault("not-connected", "it is not connected to this broker, and has no session here.%s", hint)
	} else if len(n.Causes) == 0 {
		n.Verdict = model.Unseen
		n.cause("unseen", "the evidence does not show it.%s %s", hint, s.Broker.Advice.Clients)
	}
}

func (n *notes) connection(s *model.Snapshot, c *model.Client) {
	if c.Contested() && s.End.Sub(c.TakenOver) < model.TakeoverGap*10 {
		n.fault("client-id-conflict", "its ID was taken over %s in a row: two programs share it and evict each other. Give each its own", show.Plural(c.Takeovers, "time"))
	}
	if s.StillDropping(c) || c.Dropped != nil && *c.Dropped > 0 && (c.Queued == nil || *c.Queued > 0) {
		n.fault("dropped", "the broker drops messages for it, as its queue is full: it is too slow, offline or not acknowledging")
	}
	if c.Offline() {
		n.fault("offline", "it is not connected; the broker only keeps its session")
	}
}

func (n *notes) sharing(s *model.Snapshot, c *model.Client, sub *model.Subscription) {
	if group, _ := topic.Split(sub.Filter); group == "" {
		return
	}
	var rivals []string
	away := false
	for _, other := range s.Subscriptions {
		if other.Filter == sub.Filter && other.Client != sub.Client {
			rival := s.Client(other.Client)
			rivals, away = append(rivals, other.Client+" ("+rival.State()+")"), away || rival.Offline()
		}
	}
	if rivals == nil {
		return
	}
	note := n.cause
	if away || starved(c) {
		note = n.fault
	}
	note("shared-group", "it shares %s with %s, and each message goes to one member only; an offline session keeps taking its part", sub.Filter, show.List(rivals, 5))
}

func (n *notes) options(s *model.Snapshot, c *model.Client, sub *model.Subscription) {
	path := topic.Path(sub.Filter)
	if sub.Options != nil && sub.Options.NoLocal {
		note := n.cause
		if starved(c) {
			note = n.fault
		}
		note("no-local", "%s has No Local set, which hides what the client publishes itself", sub.Filter)
	}
	if c.Wire == nil || c.Wire.MaxPacketSize == nil || *c.Wire.MaxPacketSize == 0 {
		return
	}
	for t := range s.AllTopics {
		if size := t.WireBytes / t.Messages; size > uint64(*c.Wire.MaxPacketSize) && topic.Match(path, t.Name) {
			n.fault("dropped", "messages on %s average %d bytes, and the broker drops those above its Maximum Packet Size of %d", t.Name, size, *c.Wire.MaxPacketSize)
			return
		}
	}
}

// traffic diagnoses the filters themselves, and reports whether each has a sure answer.
func (n *notes) traffic(s *model.Snapshot, all Topics, subs []model.Subscription) (certain bool) {
	certain = true
	aligned := 0
	for _, sub := range subs {
		switch {
		case sub.Load != nil && sub.Load.Messages > 0:
			n.step("%s matches %s, at %s.", sub.Filter, show.Plural(sub.Load.Topics, "topic"), show.Rate(sub.Load.Rate))
		case sub.Load == nil && !topic.Harmless(topic.Path(sub.Filter)):
			n.step("The traffic of %s was not measured.", sub.Filter)
			if n.Verdict == model.Receives {
				n.Verdict = model.Unseen
				n.cause("unseen", "%s was not tried: %v", sub.Filter, probe.ErrNotHarmless)
			}
		case sub.Load == nil && (!strings.HasPrefix(sub.Filter, "$SYS") || len(s.Broker.Sys) == 0 || strings.HasPrefix(sub.Filter, "$SYS/broker/log")):
			n.step("The traffic of %s was not measured.", sub.Filter)
			if n.Verdict == model.Receives && (len(subs) == 1 || !strings.HasPrefix(sub.Filter, "$SYS")) {
				n.Verdict = model.Unseen
				n.cause("unseen", "the traffic of %s was not measured; give the broker's URL, and a login that may read it", sub.Filter)
			}
		case aligned < maxClientFilters:
			aligned++
			certain = n.silent(s, all, sub.Filter, len(subs) == 1) && certain
		}
	}
	if n.Verdict == model.Receives && len(subs) > 0 && !slices.ContainsFunc(subs, func(sub model.Subscription) bool { return sub.Load == nil || sub.Load.Messages > 0 }) {
		n.Verdict = model.Silent
	}
	return certain
}

// silent explains a filter that matched nothing. Beside working ones, a quiet filter is no fault.
func (n *notes) silent(s *model.Snapshot, all Topics, filter string, only bool) (certain bool) {
	for t := range all {
		if matches := topic.Match(topic.Path(filter), t.Name); matches && t.Messages > 0 {
			n.step("%s matches %s.", filter, t.Name)
			return true
		} else if matches {
			n.cause("retained-only", "%s matches retained messages such as %s, but nothing live came in %s s; many devices report only on change", filter, t.Name, show.Number(s.Totals.Seconds))
			return false
		}
	}
	n.step("%s matched nothing in %s s.", filter, show.Number(s.Totals.Seconds))
	found := suggest.Nearest(topic.Path(filter), all.names)
	switch {
	case len(found) > 0 && (only || !found[0].Doubtful()):
		n.suggest(filter, found, all)
		if n.Verdict == model.Receives {
			n.Verdict = model.Silent
		}
		return found[0].Unmistakable() && s.Totals.Seconds > confirmTime.Seconds()
	case s.Totals.Messages == 0:
		n.cause("no-traffic", "nothing at all was published in %s s", show.Number(s.Totals.Seconds))
	default:
		n.Branches = branches(all, s.Totals.Seconds)
		n.cause("no-match", "nothing near %s was published in %s s", filter, show.Number(s.Totals.Seconds))
	}
	return false
}

// Measured is Filter for when the auditor cannot open another connection: it
// goes by the traffic that an audit has measured.
func Measured(s *model.Snapshot, filter string) *model.Diagnosis {
	n := &notes{Diagnosis: model.NewDiagnosis()}
	n.Filter, n.Verdict = filter, model.Receives
	if err := topic.Validate(filter); err != nil {
		n.Verdict, n.Suggestions = model.Invalid, []string{suggest.Repair(filter)}
		n.cause("invalid-filter", "%v", err)
		return n.Diagnosis
	}
	n.step("Going by the traffic measured under %s.", show.List(s.Measured(), 5))
	for t := range s.AllTopics {
		if topic.Match(topic.Path(filter), t.Name) {
			n.step("It matches %s.", t.Name)
			return n.Diagnosis
		}
	}
	n.Verdict = model.Silent
	n.silent(s, Topics(s.AllTopics), filter, true)
	return n.Diagnosis
}
