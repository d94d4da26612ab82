package capture

import (
	"sync/atomic"
	"time"

	"mqttaudit/internal/infer"
	"mqttaudit/internal/model"
)

// Tracer records the messages that the probe is sent.
type Tracer interface {
	StartTrace()
	StopTrace()
	Traced() (messages int, goesOn bool)
	Trace() (*infer.Trace, error)
	// Measured lists the branches that they are from.
	Measured() []string
}

// probeRounds has the probe trace its messages, for compareFor at a time.
type probeRounds struct {
	tracer atomic.Pointer[Tracer]
	began  time.Time // zero between rounds
	// settled is set once a whole round has been compared. Part of one would say less.
	settled bool
}

// UseTracer has a live capture compare its TLS connections with the probe's messages. Nothing else may use that Tracer.
func (c *Capture) UseTracer(t Tracer) { c.comparison.probe.tracer.Store(&t) }

// probeTrace returns the messages to compare with now, or nil, and the branches that they are from.
func (c *Capture) probeTrace() (*infer.Trace, []string) {
	rounds := &c.comparison.probe
	set := rounds.tracer.Load()
	if set == nil {
		return nil, nil
	}
	tracer := *set
	if rounds.began.IsZero() {
		rounds.began = time.Now()
		tracer.StartTrace()
		return nil, nil
	}
	_, goesOn := tracer.Traced()
	over := !goesOn || time.Since(rounds.began) >= compareFor
	if !over && rounds.settled {
		return nil, nil
	}
	trace, err := tracer.Trace()
	if over || trace == nil {
		tracer.StopTrace()
		rounds.began = time.Time{}
		rounds.settled = trace != nil
	}
	c.source.Withdraw(model.SourceOmits, "trace")
	if err != nil {
		c.source.Gap(model.Gap{Code: model.SourceOmits, Subject: "trace", Cause: "the topics of TLS connections are not inferred, as " + err.Error()})
		c.comparison.due = time.Now().Add(compareFor)
	}
	return trace, tracer.Measured()
}
