package run

import (
	"context"
	"errors"
	"time"

	"mqttaudit/internal/diagnose"
	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/probe"
	"mqttaudit/rates"
)

// Why answers a question from all the evidence. It never connects with the ID of the client in question.
func Why(ctx context.Context, c Config, q diagnose.Question) (*model.Diagnosis, error) {
	if q.Client != "" && c.Endpoint != nil && c.Endpoint.ClientID == q.Client {
		return nil, errors.New("--client-id cannot be the ID under diagnosis: connecting with it would throw that client off")
	}
	c.StreamFor = q.For
	c.Retained = true
	if c.Branches == nil {
		c.branchesFor = func(s *model.Snapshot) []string { return diagnose.Branches(s, q.Client) }
	}
	r := New(c)
	defer r.Close()
	starting, cancel := context.WithTimeout(ctx, q.For)
	defer cancel()
	sources := diagnose.Sources{Gather: r.facts, Live: c.Live, Store: r.store}
	err := r.Load(starting)
	switch {
	case err != nil || c.Endpoint == nil:
	case q.Client != "":
		err = r.Connect(starting)
	default: // the filter's trial is the only connection, as some logins may have no more
		sources.Endpoint = r.config.Endpoint
		r.spawn(r.followCounts)
		err = r.checkClientID()
	}
	if err != nil {
		return nil, err
	}
	q.For = max(q.For-time.Since(r.start), q.For/2)
	return diagnose.Ask(ctx, q, sources)
}

// Why answers a question beside a running audit.
func (r *Run) Why(ctx context.Context, q diagnose.Question) (*model.Diagnosis, error) {
	sources := diagnose.Sources{Gather: r.facts, Live: r.config.Live, Store: evidence.NewStore()}
	if q.Client == "" && r.probe != nil && !r.probe.Single() {
		endpoint := *r.config.Endpoint
		endpoint.ClientID = endpoint.NewID()
		r.probe.Own(endpoint.ClientID)
		sources.Endpoint = &endpoint
		resume := r.store.IgnoreCounts() // they take in a connection that the audit has no account of
		defer resume()
	}
	return diagnose.Ask(ctx, q, sources)
}

// facts is what a diagnosis goes by. The last takes in what has been counted since the meter's tick.
func (r *Run) facts(last bool) diagnose.Facts {
	if last && r.probe != nil {
		r.tick()
	}
	s := r.snapshot(noTopics)
	return diagnose.Facts{Snapshot: s, Topics: diagnose.Union([]*rates.Meter{r.Meter}, []*rates.Meter{r.retained}), Approved: r.approved}
}

// Peek returns the next message that matches a path. It is not stored.
func (r *Run) Peek(ctx context.Context, path string) (probe.Message, error) {
	if r.probe == nil {
		return probe.Message{}, errors.New("payloads need a broker URL: those in a capture are never read")
	}
	return r.probe.Peek(ctx, path)
}
