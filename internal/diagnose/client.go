package diagnose

import (
	"slices"
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/topic/suggest"
)

// maxClientFilters is how many of a client's silent filters are aligned with the topics.
const maxClientFilters = 8

// maxClientBranches keeps the set-up short: each is a SUBSCRIBE of its own.
const maxClientBranches = 100

// Branches lists what to measure to diagnose a client: its filters, and the
// branches above them in case # is refused.
func Branches(s *model.Snapshot, id string) []string {
	paths := []string{"#"}
	for _, sub := range held(s, id) {
		path := topic.Path(sub.Filter)
		if topic.Validate(path) != nil || !topic.Harmless(path) || strings.HasPrefix(path, "$SYS") {
			continue
		}
		paths = append(paths, parents(path)...)
		paths = append(paths, path)
		if len(paths) >= maxClientBranches {
			break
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
	n.Client = id
	n.Verdict = model.Receives
	n.step("The evidence is %s.", show.List(s.Coverage.Sources, 9))
	c := s.Client(id)
	subs := held(s, id)
	n.refusals(s, id)
	if c == nil || c.Gone {
		n.absent(s, id)
		return n.Diagnosis, n.Verdict != model.Unseen
	}
	n.step("%s is %s, with %s in sight.", id, c.State(), show.Plural(len(subs), "filter"))
	n.connection(s, c)
	if len(subs) == 0 && n.Verdict != model.Refused {
		n.noFilters(s, c)
	}
	for _, sub := range subs {
		n.sharing(s, c, &sub)
		n.options(s, c, &sub)
	}
	faulty := n.Verdict != model.Receives && n.Verdict != model.Unseen
	// Only the broker's next count shows whether logged drops go on.
	dropsKnown := !c.Dropping || s.Coverage.Dropped != nil
	trafficSure := n.traffic(s, withSys(all, s), subs)
	deliveriesSure := n.deliveries(s, c, subs)
	if faulty && dropsKnown {
		return n.Diagnosis, true
	}
	return n.Diagnosis, trafficSure && deliveriesSure && n.Verdict != model.Unseen && !c.Dropping
}

func (n *notes) noFilters(s *model.Snapshot, c *model.Client) {
	if c.AllSubscriptionsSeen || s.Coverage.Subscriptions.Complete {
		n.fault(noSubscription, "it holds no subscription. A clean session starts empty, so a client must subscribe again after every reconnect")
	} else if len(n.Causes) == 0 {
		n.doubt("its filters are out of sight. %s", s.Broker.Advice.Subscriptions)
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
			n.cause(notAuthorized, "its SUBSCRIBE to %s was refused (%s), and it was never granted afterwards. %s",
				r.Filter, code, s.GrantAdvice(r))
		}
	}
}

func (n *notes) absent(s *model.Snapshot, id string) {
	n.step("No session of %s is in sight.", id)
	for _, d := range s.Denials {
		if d.Client == id && d.Topic == "" {
			n.Verdict = model.Refused
			n.cause(notAuthorized, "its login was refused %s (%v)", show.Plural(d.Count, "time"), d.Code)
		}
	}
	hint := ""
	for _, c := range s.Clients {
		if c.ID != "" && (suggest.Fold(c.ID) == suggest.Fold(id) || strings.HasPrefix(c.ID, id)) {
			hint = " There is a client " + c.ID + "."
		}
	}
	if s.Coverage.Clients.Complete || s.Client(id) != nil {
		n.fault(notConnected, "it is not connected to this broker, and has no session here.%s", hint)
	} else if len(n.Causes) == 0 {
		n.doubt("the evidence does not show it.%s %s", hint, s.Broker.Advice.Clients)
	}
}

func (n *notes) connection(s *model.Snapshot, c *model.Client) {
	if c.Contested() && s.End.Sub(c.TakenOver) < model.TakeoverGap*10 {
		n.fault(clientIDConflict, "its ID was taken over %s in a row: two programs share it and evict each other. Give each its own", show.Plural(c.Takeovers, "time"))
	}
	hasDropped := c.Dropped != nil && *c.Dropped > 0
	caughtUp := c.Queued != nil && *c.Queued == 0
	if s.StillDropping(c) || hasDropped && !caughtUp {
		n.fault(dropped, "the broker drops messages for it, as its queue is full: it is too slow, offline or not acknowledging")
	}
	if c.Offline() {
		n.fault(offline, "it is not connected; the broker only keeps its session")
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
			rivals = append(rivals, other.Client+" ("+rival.State()+")")
			away = away || rival.Offline()
		}
	}
	if rivals == nil {
		return
	}
	if away || starved(c) {
		n.silence()
	}
	n.cause(sharedGroup, "it shares %s with %s, and each message goes to one member only; an offline session keeps taking its part", sub.Filter, show.List(rivals, 5))
}

func (n *notes) options(s *model.Snapshot, c *model.Client, sub *model.Subscription) {
	path := topic.Path(sub.Filter)
	if sub.Options != nil && sub.Options.NoLocal {
		if starved(c) {
			n.silence()
		}
		n.cause(noLocal, "%s has No Local set, which hides what the client publishes itself", sub.Filter)
	}
	if c.Wire == nil || c.Wire.MaxPacketSize == nil || *c.Wire.MaxPacketSize == 0 {
		return
	}
	for t := range s.AllTopics {
		if size := t.WireBytes / t.Messages; size > uint64(*c.Wire.MaxPacketSize) && topic.Match(path, t.Name) {
			n.fault(dropped, "messages on %s average %d bytes, and the broker drops those above its Maximum Packet Size of %d", t.Name, size, *c.Wire.MaxPacketSize)
			return
		}
	}
}
