package flashmq

import (
	"regexp"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

var (
	// Older versions log a subscribe once it is granted, and without its options.
	subscribeLine   = regexp.MustCompile(`^' subscrib(?:ing|ed) to '(.*)' (?:with )?QoS ([012])(?:, no_local=([01]), retain_as_published=([01]))?\.?$`)
	deniedLine      = regexp.MustCompile(`^' subscribe to '(.*)' denied or failed\.$`)
	unsubscribeLine = regexp.MustCompile(`^' unsubscribed from '(.*)'$`)
	tooBroadLine    = regexp.MustCompile(`^Wildcard subscription too broad\. Denying subscription\. Topic: '(.*?)'\. Client: (.*)$`)
)

// maxThreads is more than a broker has.
const maxThreads = 1024

// request is a subscribe that was logged before the broker checked it. Only a later line of its thread says that it failed.
type request struct {
	client, filter string
	// wasHeld is set if the client had the filter already, which a refusal does not end.
	wasHeld bool
	refused bool
}

// filterLine reads what follows a connection's description, and reports whether that was about a filter.
func (l *logReader) filterLine(at time.Time, thread string, c *connection, rest string) bool {
	if m := subscribeLine.FindStringSubmatch(rest); m != nil {
		sub := evidence.Subscription{Client: c.ID, Filter: m[1], QoS: new(int(m[2][0] - '0'))}
		if m[3] != "" {
			sub.Options = &model.Options{NoLocal: m[3] == "1", RetainAsPublished: m[4] == "1"}
		}
		l.subscribe(at, thread, sub)
	} else if m := deniedLine.FindStringSubmatch(rest); m != nil {
		l.refuse(at, thread, c, m[1])
	} else if m := unsubscribeLine.FindStringSubmatch(rest); m != nil {
		l.source.Unsubscribed(at, c.ID, m[1])
	} else {
		return false
	}
	return true
}

func (l *logReader) subscribe(at time.Time, thread string, sub evidence.Subscription) {
	if topic.Validate(sub.Filter) != nil { // the broker throws the client off
		return
	}
	if len(l.asked) == maxThreads {
		clear(l.asked)
	}
	l.asked[strings.Clone(thread)] = request{
		client: strings.Clone(sub.Client), filter: strings.Clone(sub.Filter), wasHeld: l.source.Holds(sub.Client, sub.Filter),
	}
	l.source.Subscribed(at, sub)
	l.source.Shows(evidence.Unsubscribes | evidence.Refusals) // one setting has all three
}

// tooBroad takes the one refusal that is logged without log_subscriptions too.
func (l *logReader) tooBroad(at time.Time, thread, filter, described string) {
	if c, _, ok := cutConnection(described); ok {
		l.refuse(at, thread, &c, filter)
	}
}

// refuse takes a filter that has lost its $share/GROUP/.
func (l *logReader) refuse(at time.Time, thread string, c *connection, path string) {
	filter := path
	if r := l.asked[thread]; r.client == c.ID && (r.filter == path || topic.Path(r.filter) == path) {
		if r.refused { // a second line about the same refusal
			return
		}
		r.refused = true
		l.asked[thread] = r
		filter = r.filter
		if !r.wasHeld {
			l.source.Unsubscribed(at, c.ID, filter)
		}
	}
	l.source.SubscribeRefused(at, evidence.SubscribeRefusal{Client: c.ID, Filter: filter, User: c.User})
}
