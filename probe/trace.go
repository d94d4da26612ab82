package probe

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mqttaudit/internal/infer"
	"mqttaudit/internal/show"
	"mqttaudit/internal/wire"
)

const (
	// maxTraceRate is the most messages a second that are traced. Above it the tracing would slow the counting.
	maxTraceRate = 20_000
	// A trace that fills sooner than shortestTrace is too short to be of use.
	shortestTrace = 3 * time.Second
)

var errTooBusy = fmt.Errorf("the broker carries more than %s messages a second, or %s topics in %s",
	show.Count(maxTraceRate), show.Count(infer.MaxTopics), show.Duration(shortestTrace))

// tracer records the order and sizes of the counted messages, for a stretch at a time.
type tracer struct {
	on, wantsQoS atomic.Bool

	mu      sync.Mutex
	trace   *infer.Trace // nil if there is none
	began   time.Time
	conns   []*Conn // that it came by
	tooBusy bool
}

// StartTrace records messages from now on, in place of any earlier trace.
func (p *Probe) StartTrace() {
	conns := p.data.current()
	t := &p.tracer
	t.mu.Lock()
	defer t.mu.Unlock()
	t.began, t.conns, t.tooBusy = time.Now(), conns, false
	t.trace = infer.NewTrace(t.began)
	t.on.Store(true)
}

// StopTrace frees the trace.
func (p *Probe) StopTrace() {
	t := &p.tracer
	t.mu.Lock()
	defer t.mu.Unlock()
	t.on.Store(false)
	t.wantsQoS.Store(false)
	t.trace, t.conns = nil, nil
}

// TraceQoS asks for the QoS of all topics until the trace stops, unless sampling it would meet a flood.
func (p *Probe) TraceQoS() {
	t := &p.tracer
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wantsQoS.Store(t.on.Load() && float64(t.trace.Len()) < floodRate*time.Since(t.began).Seconds())
}

// TracesQoS reports whether the branches should be passed to Sample.
func (p *Probe) TracesQoS() bool { return p.tracer.wantsQoS.Load() }

// Traced is how many messages the trace has, and whether it goes on.
func (p *Probe) Traced() (messages int, goesOn bool) {
	t := &p.tracer
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.trace == nil {
		return 0, false
	}
	return t.trace.Len(), t.on.Load()
}

// Trace returns a copy of the trace so far. It is nil if the connection was
// lost meanwhile. The error says why the broker's traffic cannot be traced at all.
func (p *Probe) Trace() (*infer.Trace, error) {
	trace, err := p.tracer.copy(p.data.current())
	if trace == nil || !p.Listening() {
		return nil, err
	}
	for _, name := range trace.Topics() {
		seen := p.Counter.QoS(name)
		lowest, known := seen.Lowest()
		if highest, _ := seen.Highest(); known && (lowest > 0 || highest == 0) {
			trace.SetQoS(name, lowest)
		}
	}
	return trace, nil
}

func (t *tracer) copy(conns []*Conn) (*infer.Trace, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.tooBusy:
		return nil, errTooBusy
	case t.trace == nil || !slices.Equal(conns, t.conns):
		return nil, nil
	case t.on.Load():
		t.trace.Extend(time.Now())
	}
	return t.trace.Clone(), nil
}

// add costs one load while there is no trace.
func (t *tracer) add(batch []wire.Publish) {
	if !t.on.Load() {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.on.Load() {
		return
	}
	now := time.Now()
	age := now.Sub(t.began)
	fits := float64(t.trace.Len()) < maxTraceRate*(age+time.Second).Seconds()
	for i := 0; i < len(batch) && fits; i++ {
		m := &batch[i]
		fits = t.trace.Add(now, infer.Message{Topic: m.Name(), Payload: int(m.PayloadLen), Properties: m.PropertiesLen()})
	}
	t.on.Store(fits)
	if !fits && age < shortestTrace {
		t.trace, t.tooBusy = nil, true
	}
}
