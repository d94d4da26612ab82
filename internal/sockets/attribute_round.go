package sockets

import (
	"cmp"
	"context"
	"slices"
	"time"

	"mqttaudit/internal/infer"
)

// maxSamples is the most readings of all connections together in a round: 16 MiB.
const maxSamples = 1 << 20

// round is the connections' counters while the probe traces.
type round struct {
	times       []time.Time
	others, own map[uint64]*series // by cookie
	samples     int
}

// series is a connection's counters, at the round's times from the first on.
type series struct {
	Connection // the latest
	first      int
	counts     []counts
}

type counts struct{ written, received uint64 }

func newRound() *round { return &round{others: map[uint64]*series{}, own: map[uint64]*series{}} }

func (r *round) full() bool { return r.samples >= maxSamples }

func (r *round) add(reading Reading, own []Connection) {
	if r.full() {
		return
	}
	r.times = append(r.times, reading.At)
	r.extend(r.others, reading.Connections)
	r.extend(r.own, own)
}

func (r *round) extend(all map[uint64]*series, connections []Connection) {
	now := len(r.times) - 1
	for _, c := range connections {
		s := all[c.Cookie]
		if s == nil {
			s = &series{first: now}
			all[c.Cookie] = s
		}
		s.Connection = c
		for s.first+len(s.counts) <= now { // more than once if a reading skipped it
			s.counts = append(s.counts, counts{c.Written, c.Received})
			r.samples++
		}
	}
}

// open copies the series of the connections that one of the last two readings had.
func (r *round) open(all map[uint64]*series) (list []series) {
	for _, s := range all {
		if s.first+len(s.counts) >= len(r.times)-1 {
			list = append(list, *s)
		}
	}
	return list
}

func (s series) sent() int64     { return int64(s.Written - s.counts[0].written) }
func (s series) received() int64 { return int64(s.Received - s.counts[0].received) }

func (s series) connection(times []time.Time, c infer.Client) infer.Connection {
	readings := make([]infer.Reading, len(s.counts))
	for i, count := range s.counts {
		readings[i] = infer.Reading{At: times[s.first+i], Sent: count.written, Received: count.received}
	}
	return infer.Connection{Readings: readings, TLS: s.Listener.TLS, Version: c.Version(), Known: c.Known}
}

// sampleQoS asks for the topics' QoS if a client of unknown filters acknowledges messages.
// Its bytes depend on which of them are published at QoS 1, and not every publisher's show that.
func (a *attribution) sampleQoS() {
	const fewAcks = 100 // bytes; more than pings come to
	a.mu.Lock()
	open := a.round.open(a.round.others)
	a.mu.Unlock()
	clients := a.clients()
	if slices.ContainsFunc(open, func(s series) bool {
		return s.received() > fewAcks && s.sent() > s.received() && clients[s.Name].Unknown()
	}) {
		a.sampled = time.Now()
		a.Tracer.TraceQoS()
	}
}

// analyse states what the round shows so far. It returns false if there is no trace.
func (a *attribution) analyse(ctx context.Context) bool {
	if ctx.Err() != nil {
		return false
	}
	trace, err := a.Tracer.Trace()
	if err != nil && !a.noticed {
		a.noticed = true
		a.Notice("clients' topics are not inferred from their bytes: %v", err)
	}
	if trace == nil {
		return false
	}
	a.mu.Lock()
	times, others, own := a.round.times, a.round.open(a.round.others), a.round.open(a.round.own)
	a.mu.Unlock()
	var probe *infer.Connection
	if len(own) > 0 { // the one that counts is sent the most, and acknowledges the least
		counting := slices.MaxFunc(own, func(x, y series) int { return cmp.Compare(x.sent()-x.received(), y.sent()-y.received()) })
		probe = new(counting.connection(times, infer.Client{}))
	}
	if analysis := infer.Analyse(trace, times, probe); analysis != nil {
		a.explain(ctx, analysis, times, others, trace.Topics())
	}
	return true
}

// explain takes the publishers first, for their QoS, and then the connections that are sent the most.
func (a *attribution) explain(ctx context.Context, analysis *infer.Analysis, times []time.Time, open []series, topics []string) {
	ctx, cancel := context.WithTimeout(ctx, analysisTime)
	defer cancel()
	clients := a.clients()
	if config := a.source.Store.Broker().Config; config == nil || !config.UpgradeOutgoingQoS {
		slices.SortFunc(open, func(x, y series) int { return cmp.Compare(y.received()-y.sent(), x.received()-x.sent()) })
		began := time.Now()
		for i := 0; i < len(open) && ctx.Err() == nil && time.Since(began) < analysisTime/5; i++ {
			analysis.LearnQoS(open[i].connection(times, clients[open[i].Name]))
		}
	}
	a.keepStatements(open)
	slices.SortFunc(open, func(x, y series) int {
		return cmp.Or(a.stated[x.Cookie].at.Compare(a.stated[y.Cookie].at), cmp.Compare(y.sent(), x.sent()))
	})
	in := infer.NewSight(a.Tracer.Measured(), topics, a.Approved)
	for i := 0; i < len(open) && ctx.Err() == nil; i++ {
		s, c := open[i], clients[open[i].Name]
		if result, ok := analysis.Explain(s.connection(times, c)); ok {
			a.state(s, c, result, in, times[s.first])
			a.stated[s.Cookie].at = times[0]
		} else if s.first > 0 {
			delete(a.stated, s.Cookie) // so that it is news
		}
	}
	a.stateGaps()
}
