package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mqttaudit/internal/show"
)

// Coverage says what the evidence does not show.
type Coverage struct {
	Summary string `json:"summary"`
	// The broker's own counts, less what is known and less the auditor.
	UnseenSubscriptions *int `json:"unseen_subscriptions"`
	UnseenClients       *int `json:"unseen_clients"`
	// FanOut is how many copies of each message the broker sends to others.
	FanOut *float64 `json:"fan_out"`
	// TrafficSeen is the share of the broker's incoming messages that was counted.
	TrafficSeen *float64 `json:"traffic_seen"`
	// Dropped is the messages that the broker counted as dropped during the audit.
	Dropped *int64 `json:"dropped"`
	// SeesConnects is set if some source shows clients as they connect.
	SeesConnects  bool       `json:"sees_connects"`
	Subscriptions Visibility `json:"subscriptions"`
	Clients       Visibility `json:"clients"`
	Refusals      Visibility `json:"refusals"`
	Sources       []string   `json:"sources"`
	Gaps          []Gap      `json:"gaps"`
}

// Visibility says whether one kind of fact is known for every client.
type Visibility struct {
	Complete bool `json:"complete"`
	// Missing says what is out of sight, and Remedy how to see it, in sentences.
	Missing string `json:"missing,omitempty"`
	Remedy  string `json:"remedy,omitempty"`
}

// GapKind is why something could not be seen.
type GapKind string

// The kinds of gap.
const (
	GapDisconnected GapKind = "disconnected"  // time without a connection
	GapFailed       GapKind = "source-failed" // a source failed, or was cut short
	GapPartial      GapKind = "source-partial"
	GapUnreadable   GapKind = "unreadable" // parts of a source were not understood
	GapLimit        GapKind = "limit"
	GapWithheld     GapKind = "withheld" // the broker did not give the auditor everything
	GapInterrupted  GapKind = "interrupted"
	GapPaused       GapKind = "paused" // the auditor itself was stopped
)

// Gap is something that could not be seen.
type Gap struct {
	Kind    GapKind `json:"kind"`
	Source  string  `json:"source"`
	Detail  string  `json:"detail"`
	Seconds float64 `json:"seconds,omitempty"`
}

func (g Gap) String() string { return g.Source + ": " + g.Detail }

// withheldBelow is the share of the broker's messages under which a probe on #
// is missing something. The two counts are taken a moment apart.
const withheldBelow = 0.8

// cover works out the coverage.
func (s *Snapshot) cover(m *merger, c *counts) {
	cov, advice := &s.Coverage, s.Broker.Advice
	cov.FanOut, cov.TrafficSeen, cov.Sources = c.fanOut(), c.trafficSeen(), []string{}
	cov.Dropped = c.dropped()
	listed := false
	for _, src := range m.sources {
		cov.Sources = append(cov.Sources, src.name)
		cov.SeesConnects = cov.SeesConnects || src.sight&SeesConnects != 0
		listed = listed || src.kind == Poll && !src.listing.latest.IsZero()
		if src.listing.omits != "" {
			cov.Gaps = append(cov.Gaps, Gap{Kind: GapPartial, Source: src.name, Detail: src.listing.omits})
		}
	}
	if seen := cov.TrafficSeen; seen != nil && *seen < withheldBelow && slices.Contains(s.Measured(), "#") {
		cov.Gaps = append(cov.Gaps, Gap{Kind: GapWithheld, Source: "probe", Detail: fmt.Sprintf(
			"# received %s of the messages that the broker took in; an ACL may withhold the rest from this login, or deny their publishers", show.Percent(*seen))})
	}
	for _, sub := range s.Subscriptions {
		if sub.Self && sub.QoS != nil && *sub.QoS == 0 && s.Client(sub.Client).Dropping {
			cov.Gaps = append(cov.Gaps, Gap{Kind: GapWithheld, Source: "probe", Detail: "the broker dropped messages for the auditor on " + sub.Filter + ", so counts are too low"})
			break
		}
	}

	if listed {
		cov.UnseenSubscriptions, cov.UnseenClients = new(0), new(0)
	} else {
		t := m.tally(c)
		cov.UnseenClients, cov.Clients.Missing = unseen(t.clients, "client", c)
		if t.subs != nil && t.shared != nil && *t.subs >= 0 && *t.shared >= 0 {
			*t.subs += *t.shared
		} else if t.subs != nil && *t.subs == 0 && t.shared != nil {
			t.subs = t.shared
		}
		cov.UnseenSubscriptions, cov.Subscriptions.Missing = unseen(t.subs, "subscription", c)
		m.doubt(cov)
		sharesSeen := t.shared != nil || cov.Clients.Missing == "" && m.allSubscribesSeen || slices.ContainsFunc(m.sources, (*Source).seesShares)
		if cov.Subscriptions.Missing == "" && !sharesSeen {
			cov.Subscriptions.Missing = "The broker gave no count of shared subscriptions, so some may be out of sight."
		}
		advice.Subscriptions = m.suspects(cov) + advice.Subscriptions
	}
	for _, g := range cov.Gaps {
		if g.Kind == GapLimit && cov.Subscriptions.Missing == "" {
			cov.Subscriptions.Missing = "A limit was reached (" + g.String() + ")."
		}
	}
	if refused, counted := c.values[StatRefusals]; counted && refused > 0 && !m.allRefusalsSeen {
		cov.Refusals.Missing = fmt.Sprintf("The broker has refused %s since it started, and its count does not say whose.", show.Plural(refused, "subscribe request"))
	} else if !counted && (!m.allRefusalsSeen || cov.Clients.Missing != "") {
		cov.Refusals.Missing = "Other clients' refusals are not all in sight."
	}
	if len(m.sources) > 0 && s.Broker.Protocol == "" && !listed {
		const confirm = "Add the broker's URL, so that its own counts can confirm the files. "
		advice.Subscriptions, advice.Clients = confirm+advice.Subscriptions, confirm+advice.Clients
	}
	if i := slices.IndexFunc(cov.Gaps, func(g Gap) bool { return g.Kind == GapUnreadable }); i >= 0 && cov.Refusals.Missing == "" {
		cov.Refusals.Missing = "Part of the evidence could not be read (" + cov.Gaps[i].String() + ")."
	}
	cov.Subscriptions.settle(advice.Subscriptions)
	cov.Clients.settle(advice.Clients)
	cov.Refusals.settle(advice.Refusals)
	cov.Summary = cov.summary()
}

// suspects names the clients that may hold what is out of sight, once all clients are known.
func (m *merger) suspects(cov *Coverage) string {
	if cov.Clients.Missing != "" {
		return ""
	}
	var names []string
	for _, c := range m.clients {
		if !c.Self && !c.Gone && !c.AllSubscriptionsSeen {
			names = append(names, c.Name())
		}
	}
	if names == nil {
		return ""
	}
	return "Not every subscribe of " + show.List(names, 5) + " is in the evidence; a client that reconnects with a clean session subscribes anew. "
}

// doubt keeps counts that merely add up from passing for proof.
func (m *merger) doubt(cov *Coverage) {
	const why = "The broker's count adds up, but the evidence for %s is old or only presumed, so another may have taken its place; a live log or capture would show that."
	if i := slices.IndexFunc(m.clients, func(c Client) bool { return !c.Self && !c.Gone && (c.Presumed || !c.current) }); i >= 0 {
		cov.Clients.Missing = cmp.Or(cov.Clients.Missing, fmt.Sprintf(why, m.clients[i].Name()))
	}
	if i := slices.IndexFunc(m.subs, func(s Subscription) bool { return !s.Self && (s.Presumed || !s.current) }); i >= 0 {
		cov.Subscriptions.Missing = cmp.Or(cov.Subscriptions.Missing, fmt.Sprintf(why, m.subs[i].Client+"'s "+m.subs[i].Filter))
	}
}

func (v *Visibility) settle(remedy string) {
	if v.Complete = v.Missing == ""; !v.Complete {
		v.Remedy = remedy
	}
}

// unseen turns a difference from the broker's count into a figure and a reason.
func unseen(diff *int, noun string, c *counts) (n *int, missing string) {
	switch {
	case diff == nil:
		return nil, fmt.Sprintf("There is no count from the broker to show that every %s is known.", noun)
	case *diff > 0:
		return diff, outOfSight([]string{show.Plural(*diff, noun)}, *diff) + "."
	case c.at.IsZero():
		return nil, fmt.Sprintf("The broker's %s count is from before the audit; listen for longer than its $SYS interval (--for 15s).", noun)
	case *diff < 0:
		return new(0), fmt.Sprintf("The evidence lists %s more than the broker counts, so part of it is out of date.", show.Plural(-*diff, noun))
	}
	return diff, ""
}

func outOfSight(things []string, n int) string {
	if n == 1 {
		return things[0] + " is out of sight"
	}
	return strings.Join(things, " and ") + " are out of sight"
}

func (cov *Coverage) summary() string {
	var things []string
	total := 0
	for i, n := range []*int{cov.UnseenSubscriptions, cov.UnseenClients} {
		if n != nil && *n > 0 {
			things, total = append(things, show.Plural(*n, []string{"subscription", "client"}[i])), total+*n
		}
	}
	var text string
	switch {
	case total > 0:
		text = outOfSight(things, total)
	case cov.Subscriptions.Complete && cov.Clients.Complete:
		text = "Every client and subscription is in sight"
	default:
		text = "An unknown number of clients or subscriptions may be out of sight"
	}
	if cov.FanOut != nil {
		text += fmt.Sprintf("; the broker sends %.1f copies of each message", *cov.FanOut)
	}
	return text + "."
}
