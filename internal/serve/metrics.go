package serve

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"mqttaudit/internal/model"
	"mqttaudit/internal/review"
	"mqttaudit/internal/topic"
)

const (
	namespace = "mqttaudit"
	// Only the heaviest wildcards get series of their own, with labels of a bounded length.
	maxWildcards, maxLabel = 100, 120
)

func metric(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(namespace+"_"+name, help, labels, nil)
}

var (
	buildInfo     = metric("build_info", "Always 1.", "version")
	outcome       = metric("outcome", "1 for the outcome of the audit now, and 0 for the other two.", "outcome")
	brokerUp      = metric("broker_up", "1 while the auditor is connected to the broker.")
	historyOK     = metric("history_write_ok", "1 if the last write to the history worked.")
	policyOK      = metric("policy_reload_ok", "0 if the last reload failed, so that an older policy is in force.")
	judgedAt      = metric("last_audit_timestamp_seconds", "When the evidence was last judged.")
	findings      = metric("findings", "Findings now. A zero is given only where the check is complete.", "rule", "severity")
	complete      = metric("check_complete", "1 if the rule had all the evidence that it needs.", "rule", "core")
	gaps          = metric("coverage_gaps", "Things that could not be seen since the start.", "kind")
	unseenSubs    = metric("unseen_subscriptions", "The broker's count of subscriptions less those known.")
	unseenClients = metric("unseen_clients", "The broker's count of clients less those known.")
	fanOut        = metric("fan_out_ratio", "Copies that the broker sends of each message, since the auditor connected.")
	clients       = metric("known_clients", "Clients and stored sessions in the evidence, without the auditor.")
	subs          = metric("known_subscriptions", "Subscriptions in the evidence, without the auditor's.")
	wildcards     = metric("known_wildcards", "Wildcard subscriptions in the evidence.", "approved")
	observed      = metric("observed_seconds_total", "Time in which traffic was counted.")
	messages      = metric("messages_total", "Live messages on the branches.")
	payload       = metric("payload_bytes_total", "Payload of the live messages on the branches.")
	topics        = metric("topics", "Topics that have had a message since the start.")
	wildcardRate  = metric("wildcard_messages_per_second", "What a wildcard drew in the last minute.", "client", "filter", "owner", "basis")
	deliveredRate = metric("wildcard_delivered_messages_per_second", "What a wildcard is really sent, where that is known.", "client", "filter", "owner")
	budget        = metric("wildcard_budget_messages_per_second", "The max_rate of a wildcard's approval.", "client", "filter", "owner")
	age           = metric("wildcard_age_seconds", "How long a wildcard has been held, at least.", "client", "filter", "owner")
	omitted       = metric("wildcards_omitted", "Wildcards that are too light to have series of their own.")
	nextExpiry    = metric("approval_next_expiry_timestamp_seconds", "The end of the earliest expiry day among approvals in use.")
)

// collector leaves out whatever is unknown, as a 0 would read as an all-clear.
type collector struct{ *Server }

// Describe sends nothing, as the series come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

type sink chan<- prometheus.Metric

func (s sink) gauge(d *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
}

func (s sink) counter(d *prometheus.Desc, value float64) {
	s <- prometheus.MustNewConstMetric(d, prometheus.CounterValue, value)
}

func (s sink) flag(d *prometheus.Desc, set bool, labels ...string) {
	value := 0.0
	if set {
		value = 1
	}
	s.gauge(d, value, labels...)
}

func ifKnown[T int | float64](s sink, d *prometheus.Desc, value *T) {
	if value != nil {
		s.gauge(d, float64(*value))
	}
}

func (c collector) Collect(ch chan<- prometheus.Metric) {
	out := sink(ch)
	status := c.status.Load()
	up := status.lost() == ""
	out.gauge(buildInfo, 1, label(status.Version))
	out.flag(brokerUp, up)
	for _, o := range []model.Outcome{model.Clear, model.Findings, model.Incomplete} {
		out.flag(outcome, o == status.outcome(), string(o))
	}
	out.flag(policyOK, status.PolicyOK)
	if status.HistoryOK != nil {
		out.flag(historyOK, *status.HistoryOK)
	}
	r := status.Result
	if r == nil {
		return
	}
	out.gauge(judgedAt, float64(r.End.Unix()))
	out.checks(r, up)
	out.findings(r)
	if r.Totals.Seconds > 0 {
		out.counter(observed, c.neverLess(r.Totals.Seconds))
		out.counter(messages, float64(r.Totals.Messages))
		out.counter(payload, float64(r.Totals.PayloadBytes))
		out.gauge(topics, float64(r.Totals.Topics))
	}
	if up {
		out.coverage(r)
		out.wildcards(r)
		out.bridges(r)
		out.arrivals(r)
	}
}

// neverLess hides the time that is taken back after a dead connection, which
// Prometheus would read as a restart.
func (s *Server) neverLess(seconds float64) float64 {
	s.counting.Lock()
	defer s.counting.Unlock()
	s.observed = max(s.observed, seconds)
	return s.observed
}

func (s sink) checks(r *model.Result, up bool) {
	type kind struct {
		rule     string
		severity model.Severity
	}
	counts := map[kind]int{}
	for _, f := range r.Findings {
		counts[kind{f.Rule, f.Severity}]++
	}
	for _, c := range r.Checks {
		s.flag(complete, c.Complete && up, c.Rule, fmt.Sprint(c.Core))
		for _, severity := range []model.Severity{model.Info, model.Warning, model.Error} {
			if n := counts[kind{c.Rule, severity}]; n > 0 || c.Complete && up && c.ToldUnder == nil {
				s.gauge(findings, float64(n), c.Rule, severity.String())
			}
		}
	}
	byKind := map[model.GapKind]int{}
	for _, g := range r.Coverage.Gaps {
		byKind[g.Kind]++
	}
	for kind, n := range byKind {
		s.gauge(gaps, float64(n), string(kind))
	}
}

func (s sink) coverage(r *model.Result) {
	ifKnown(s, unseenSubs, r.Coverage.UnseenSubscriptions)
	ifKnown(s, unseenClients, r.Coverage.UnseenClients)
	ifKnown(s, fanOut, r.Coverage.FanOut)
	n := 0
	for i := range r.Clients {
		if c := &r.Clients[i]; !c.Self && !c.Gone {
			n++
		}
	}
	s.known(clients, n, r.Coverage.Clients)
}

// known gives a count, unless it is a zero only because nothing is in sight.
func (s sink) known(d *prometheus.Desc, n int, v model.Visibility, labels ...string) {
	if n > 0 || v.Complete {
		s.gauge(d, float64(n), labels...)
	}
}

func (s sink) wildcards(r *model.Result) {
	held := make([]*model.Subscription, 0, len(r.Subscriptions))
	var expiries []int64
	others, approved := 0, 0
	for i := range r.Subscriptions {
		sub := &r.Subscriptions[i]
		if sub.Self {
			continue
		}
		others++
		if !topic.HasWildcard(sub.Filter) {
			continue
		}
		held = append(held, sub)
		if sub.Approved() {
			approved++
		}
		if a := sub.Approval; a != nil && !a.Expires.IsZero() {
			expiries = append(expiries, a.Expires.AddDate(0, 0, 1).Unix())
		}
	}
	s.known(subs, others, r.Coverage.Subscriptions)
	s.known(wildcards, approved, r.Coverage.Subscriptions, "true")
	s.known(wildcards, len(held)-approved, r.Coverage.Subscriptions, "false")
	s.gauge(omitted, float64(max(len(held)-maxWildcards, 0)))
	if expiries != nil {
		s.gauge(nextExpiry, float64(slices.Min(expiries)))
	}
	s.heaviest(r, held)
}

// heaviest gives series to the wildcards with the highest rates. It reorders held.
func (s sink) heaviest(r *model.Result, held []*model.Subscription) {
	// The result's order is by the mean of the whole run, which is slow to notice a surge.
	slices.SortStableFunc(held, func(a, b *model.Subscription) int { return cmp.Compare(lastMinute(b), lastMinute(a)) })
	for _, sub := range held[:min(len(held), maxWildcards)] {
		a := cmp.Or(sub.Approval, &model.Approval{})
		labels := []string{label(sub.Client), label(sub.Filter), label(a.Owner)}
		s.gauge(age, r.End.Sub(sub.Since).Seconds(), labels...)
		if a.MaxRate > 0 {
			s.gauge(budget, a.MaxRate, labels...)
		}
		if sub.DeliveredRate != nil {
			s.gauge(deliveredRate, *sub.DeliveredRate, labels...)
		}
		if sub.Load != nil {
			s.gauge(wildcardRate, lastMinute(sub), append(labels, string(sub.Basis))...)
		}
	}
}

func lastMinute(sub *model.Subscription) float64 {
	if sub.Load == nil {
		return 0
	}
	return sub.Load.Windows.Last1m.Rate * review.Part(sub)
}
