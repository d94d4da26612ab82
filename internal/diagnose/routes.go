package diagnose

import (
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/topic/suggest"
)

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
		if r.sub != nil {
			r.path = r.sub.Path()
		}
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
			if w.Broker.Cloud.SkipsParent(r.path, t.Name) {
				continue
			}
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
	if len(routes) == 0 && w.subscriber != nil && !w.allFiltersSeen() {
		for _, filter := range w.approved() {
			routes = append(routes, &route{filter: filter})
		}
	}
	return routes[:min(len(routes), maxFilters)]
}

// approved stands in for the subscriber's filters.
func (w *walker) approved() []string { return w.Policy.LikelyFilters(w.subscriber.Session, w.Rules) }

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
