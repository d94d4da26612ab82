package sockets

import (
	"context"
	"sync"
	"time"

	"mqttaudit/internal/infer"
	"mqttaudit/internal/model"
)

// Counters are compared with the probe's messages in rounds, with long rests between them.
const (
	// A round lasts roundLength, or busyRoundLength once it has busyMessages.
	roundLength, busyRoundLength = time.Minute, 40 * time.Second
	busyMessages                 = 20_000
	// On a site of at most earlyConnections, the first round also gives a result after earlyResult.
	earlyResult      = 10 * time.Second
	earlyConnections = 200
	// roundRest is cut short for a new connection, but not to less than workRatio times the last analysis.
	roundRest = 10 * time.Minute
	workRatio = 50
	// sampleAfter is when a round shows whether the topics' QoS is needed.
	sampleAfter = 2 * time.Second
	// analysisTime is the longest that a round is analysed for. The connections that are left go first in the next.
	analysisTime = 15 * time.Second
)

// Tracer records the messages that the probe is sent.
type Tracer interface {
	StartTrace()
	StopTrace()
	// TraceQoS has the topics' QoS sampled, at the cost of a second copy of each message.
	TraceQoS()
	Traced() (messages int, goesOn bool)
	Trace() (*infer.Trace, error)
	// Measured lists the branches that they are from.
	Measured() []string
}

// AttributeOptions is what connections' topics are inferred with.
type AttributeOptions struct {
	Tracer Tracer
	// Approved lists the filters that the policy gives a client.
	Approved func(*model.Session) []string
	Notice   func(format string, args ...any)
}

// attribution infers each connection's topics, and states them.
type attribution struct {
	AttributeOptions
	source *Source

	conclude chan struct{}      // closed to have the round analysed, and no more
	giveUp   context.CancelFunc // cuts that short
	ended    chan struct{}

	mu      sync.Mutex
	round   *round // nil during a rest
	current []Connection

	// Only the goroutine that runs the rounds has these.
	stated  map[uint64]*statement // by cookie
	gaps    infer.Gaps
	sampled time.Time // when QoS was last asked for
	noticed bool
}

// Readable reports whether Load has succeeded.
func (s *Source) Readable() bool { return s.counter != nil }

// Attribute returns the work of inferring the connections' topics, which lasts until its context ends or Conclude is called.
func (s *Source) Attribute(o AttributeOptions) func(context.Context) {
	givenUp, giveUp := context.WithCancel(context.Background())
	a := &attribution{
		AttributeOptions: o, source: s, stated: map[uint64]*statement{},
		conclude: make(chan struct{}), giveUp: giveUp, ended: make(chan struct{}),
	}
	s.SetAttributor(a)
	return func(ctx context.Context) {
		defer close(a.ended)
		defer context.AfterFunc(ctx, giveUp)()
		a.run(givenUp)
	}
}

// Conclude states what the round under way shows, within a time. It may be called once.
func (s *Source) Conclude(within time.Duration) {
	set := s.attributor.Load()
	if set == nil {
		return
	}
	if a, ok := (*set).(*attribution); ok {
		close(a.conclude)
		defer time.AfterFunc(within, a.giveUp).Stop()
		<-a.ended
	}
}

// Attribute runs on the source's goroutine, so it can look at the auditor's own connections too.
func (a *attribution) Attribute(r Reading) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.current = r.Connections
	if a.round == nil {
		return
	}
	var own []Connection
	for _, t := range a.source.open {
		if t.own {
			own = append(own, t.Connection)
		}
	}
	a.round.add(r, own)
}

func (a *attribution) run(ctx context.Context) {
	for first := true; ; first = false {
		goesOn := a.gather(ctx, first)
		began := time.Now()
		traced := a.analyse(ctx)
		a.setRound(nil)
		a.Tracer.StopTrace()
		least := max(workRatio*time.Since(began), earlyResult)
		if !traced {
			least = roundLength
		}
		rested := func(rest time.Duration) bool { return rest >= least && (rest >= roundRest || !traced || a.hasNews()) }
		if !goesOn || !a.wait(ctx, earlyResult/2, rested) {
			return
		}
	}
}

// gather runs a round, and reports whether there is time for more.
func (a *attribution) gather(ctx context.Context, early bool) bool {
	a.Tracer.StartTrace()
	a.setRound(newRound())
	weighed := false
	return a.wait(ctx, time.Second, func(age time.Duration) bool {
		a.mu.Lock()
		connections, full := len(a.current), a.round.full()
		a.mu.Unlock()
		messages, goesOn := a.Tracer.Traced()
		if !weighed && age >= sampleAfter && time.Since(a.sampled) >= roundRest {
			weighed = true
			a.sampleQoS()
		}
		if early && age >= earlyResult && connections <= earlyConnections && goesOn {
			early = false
			a.analyse(ctx)
		}
		return full || !goesOn || age >= roundLength || age >= busyRoundLength && messages >= busyMessages
	})
}

// wait asks at intervals whether it is over, and returns false if the audit ends first.
func (a *attribution) wait(ctx context.Context, every time.Duration, over func(waited time.Duration) bool) bool {
	for began := time.Now(); ; {
		select {
		case <-ctx.Done():
			return false
		case <-a.conclude:
			return false
		case <-time.After(every):
		}
		if over(time.Since(began)) {
			return true
		}
	}
}

func (a *attribution) setRound(r *round) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.round = r
	a.source.inRound.Store(r != nil)
}

// hasNews reports whether there is a connection that no round has looked at, or one whose evidence is in dispute.
func (a *attribution) hasNews() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, c := range a.current {
		if a.stated[c.Cookie] == nil {
			return true
		}
	}
	return a.gaps.Disputed()
}
