package diagnose

import (
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/topic/suggest"
)

const (
	// Silence proves little, so even a sure cause waits this long for the filter's own messages.
	confirmTime = 2500 * time.Millisecond
	// neighbourTime is how long a working + waits for topics that fall out of it.
	neighbourTime = 1500 * time.Millisecond
	// steadyTime is how long deliveries are watched for signs that they have stalled.
	steadyTime = 4500 * time.Millisecond
	// headStart is how long a second login may be ahead by chance.
	headStart = 700 * time.Millisecond

	// maxFilters is how many of a client's filters are walked, and maxQuiet for how many a cause of silence is looked for.
	maxFilters = 100
	maxQuiet   = 8
)

// walker is one walk along the path.
type walker struct {
	notes
	Facts
	trial *trial // nil unless the auditor tried the filter itself
	// own is what the trial had received when the walk began, and theirs what only its second login or broker had.
	own, theirs arrivals
	// subscriber is the client in question, or the trial's own. It is nil if it is out of sight.
	subscriber *model.Client
	routes     []*route
	watched    time.Duration
	live       bool // the evidence goes up to now
	// pending is set if listening on may change the answer.
	pending bool
}

// route is one filter, and the traffic that it matches.
type route struct {
	filter, path string
	sub          *model.Subscription // nil unless another client is known to hold it
	// measured is set if its traffic would have been seen, and flowing if there is some now.
	measured, flowing bool
	live              uint64
	retained          int
	example           string
	// near is the corrections that would match, the likeliest first.
	near []suggest.Correction
	// published is set if a publisher of its topics is known to be connected.
	published bool
	// explained is set once a link has accounted for its silence.
	explained bool
}

func (r *route) quiet() bool { return r.measured && !r.flowing }

// everDelivered reports whether the client was seen to be sent a message of the filter, however long ago.
func (r *route) everDelivered() bool {
	return r.sub != nil && r.sub.Delivery != nil && r.sub.Delivery.Seen
}

// delivered leaves out a filter that is known to have had no traffic since.
func (r *route) delivered() bool { return r.everDelivered() && (r.live > 0 || !r.measured) }

// walk is the one decision procedure.
func walk(q Question, f Facts, t *trial, live bool) *walker {
	w := &walker{notes: notes{Diagnosis: model.NewDiagnosis()}, Facts: f, trial: t, live: live}
	w.Diagnosis.Client, w.Filter = q.Client, q.Filter
	w.Steps = append(w.Steps, "The evidence is "+show.List(f.Coverage.Sources, 9)+".")
	if t != nil {
		w.gatherTrial()
	} else {
		w.gatherMeasured()
	}
	connected := w.clientConnected()
	w.filtersGranted(connected)
	quiet := 0
	for _, r := range w.routes {
		if !r.flowing {
			quiet++
		}
		if r.flowing || quiet <= maxQuiet {
			w.findNear(r)
			w.upstream(r)
		}
		w.topicMatches(r)
		w.readAllowed(r)
		if connected {
			w.delivery(r)
		}
	}
	w.dropping(connected)
	if !w.cutOff() {
		w.accountForSilence()
	}
	for _, name := range model.Links {
		if name != model.BridgeUp && name != model.Acknowledged && w.onPath(name) {
			w.unseen(name, "")
		}
	}
	w.conclude()
	return w
}

// onPath leaves out the subscriber's links where there is only a filter.
func (w *walker) onPath(name model.LinkName) bool {
	return w.trial != nil || w.Filter == "" || slices.Index(model.Links, name) <= slices.Index(model.Links, model.TopicMatches)
}

func (w *walker) gatherTrial() {
	t := w.trial
	w.watched = time.Since(t.began)
	w.Steps = append(w.Steps, t.steps...)
	r := &route{filter: t.Filter, path: topic.Path(t.Filter), measured: t.granted()}
	w.routes = []*route{r}
	if t.own == nil {
		return
	}
	w.Topics = t.own.topics()
	w.subscriber = w.auditor()
	w.own, w.theirs = t.arrived()
	r.live, r.retained, r.example = uint64(w.own.live), w.own.retained, w.own.topic
	r.flowing = w.own.live > 0
	if w.theirs.any() && t.Compare.String() == t.endpoint.String() {
		r.flowing, r.example = true, w.theirs.topic
	}
}

// auditor is a connection of the auditor's own, or nil.
func (w *walker) auditor() *model.Client {
	for i := range w.Clients {
		if c := &w.Clients[i]; c.Self && c.Online() && c.User == w.Broker.Login {
			return c
		}
	}
	return nil
}

func (w *walker) gatherMeasured() {
	w.watched = time.Duration(w.Totals.Seconds * float64(time.Second))
	if w.Filter != "" {
		w.routes = []*route{{filter: w.Filter}}
	} else {
		w.subscriber = w.Snapshot.Client(w.Diagnosis.Client)
		w.routes = w.clientRoutes()
	}
	var index topic.Index[*route]
	measured, auditor := w.Measured(), w.auditor()
	hidden := slices.ContainsFunc(w.Snapshot.Branches, func(b model.Branch) bool { return b.Hidden != nil })
	for _, r := range w.routes {
		r.path = topic.Path(r.filter)
		if topic.Validate(r.filter) != nil {
			continue
		}
		index.Add(r.path, r)
		r.measured = w.Reach(measured, r.path) != model.Unknown && (!hidden || w.mayRead(auditor, r.path).Extent == access.All)
		if strings.HasPrefix(r.path, "$SYS") && !strings.HasPrefix(r.path, "$SYS/broker/log") && len(w.Broker.Sys) > 0 {
			r.measured = true
		}
	}
	if slices.ContainsFunc(w.routes, func(r *route) bool { return strings.Contains(r.path, "SYS") }) {
		w.Topics = w.Topics.withSys(&w.Broker)
	}
	var found []*route
	for t := range w.Topics {
		found = index.Match(found[:0], t.Name)
		for _, r := range found {
			if r.live == 0 {
				r.example = t.Name
			}
			r.live += t.Messages
			if t.Messages == 0 {
				r.retained++
			}
		}
	}
	for _, r := range w.routes {
		r.flowing = (r.live > 0 || r.delivered() && !r.measured) && !w.stopped(r)
	}
}

// stopped reports whether a filter's traffic is all in the past, as it can be in a long audit.
func (w *walker) stopped(r *route) bool {
	const window = 10
	return w.Totals.Seconds > window && r.sub != nil && r.sub.Load != nil && r.sub.Load.Windows.Last10s.Rate == 0
}

// clientRoutes is the filters that the client holds, those that fall short first. If none is in sight, the policy's stand in.
func (w *walker) clientRoutes() (routes []*route) {
	var sound []*route
	for _, sub := range held(w.Snapshot, w.Diagnosis.Client) {
		r := &route{filter: sub.Filter, sub: sub}
		if sub.Lacks() != nil || sub.Rights != nil && sub.Rights.Extent == access.None {
			routes = append(routes, r)
		} else {
			sound = append(sound, r)
		}
	}
	routes = append(routes, sound...)
	if len(routes) == 0 && w.Approved != nil && w.subscriber != nil && !w.allFiltersSeen() {
		for _, filter := range w.Approved(w.subscriber.Session) {
			routes = append(routes, &route{filter: filter})
		}
	}
	return routes[:min(len(routes), maxFilters)]
}

// mayRead has no Extent if the rules are not known.
func (w *walker) mayRead(c *model.Client, path string) access.Answer {
	if w.Rules == nil || c == nil {
		return access.Answer{}
	}
	if answer, known := w.Rules.Read(c.Session, path); known {
		return answer
	}
	return access.Answer{}
}

// working reports whether any of the filters has had traffic.
func (w *walker) working() bool {
	return slices.ContainsFunc(w.routes, func(r *route) bool { return r.live > 0 || r.delivered() })
}

// sure reports whether listening for longer could not change the answer.
func (w *walker) sure() bool {
	switch t := w.trial; {
	case t == nil:
	case t.own == nil || w.Verdict == model.Refused:
		return true
	case w.own.live > 0:
		return !strings.Contains(t.Filter, "+") || time.Since(w.own.at) > neighbourTime
	case w.theirs.live > 0:
		return time.Since(w.theirs.at) > headStart
	case t.other != nil:
		return false
	case !t.sent:
		return w.watched > confirmTime
	}
	watched := w.watched
	if w.trial == nil && len(w.Snapshot.Branches) == 0 { // no traffic is measured
		watched = w.End.Sub(w.Start)
	}
	return !w.pending && (w.cutOff() && watched > confirmTime || w.Verdict == model.Receives && watched > steadyTime)
}

func (w *walker) waited() string { return show.Number(w.watched.Seconds()) + " s" }

// ago words a time of the evidence, with a space in front, or is empty.
func (w *walker) ago(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return " " + show.Duration(max(w.End.Sub(at), 0)) + " ago"
}

// since is ago for a state that lasts.
func (w *walker) since(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return " since" + w.ago(at)
}
