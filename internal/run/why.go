package run

import (
	"context"
	"errors"
	"time"

	"mqttaudit/internal/diagnose"
	"mqttaudit/internal/model"
	"mqttaudit/probe"
)

// WhyClient diagnoses another client from the evidence, within a time. It
// never connects with that ID.
func WhyClient(ctx context.Context, c Config, id string, limit time.Duration) (*model.Diagnosis, error) {
	if c.Endpoint != nil && c.Endpoint.ClientID == id {
		return nil, errors.New("--client-id cannot be the ID under diagnosis: connecting with it would throw that client off")
	}
	ctx, cancel := diagnose.WithinLimit(ctx, limit)
	defer cancel()
	c.StreamFor = limit
	c.Retained = true
	if c.Branches == nil {
		c.branchesFor = func(s *model.Snapshot) []string { return diagnose.Branches(s, id) }
	}
	r := New(c)
	if err := r.Start(ctx); err != nil {
		return nil, err
	}
	defer r.Close()
	for c.Live && ctx.Err() == nil {
		select {
		case <-ctx.Done():
			if r.probe != nil {
				r.tick()
			}
		case <-time.After(time.Second + 50*time.Millisecond): // just after the meter's tick
			if d, settled := diagnose.Client(r.snapshot(noTopics), diagnose.Union(r.Meter, r.retained), id); settled {
				return d, nil
			}
		}
	}
	d, _ := diagnose.Client(r.snapshot(noTopics), diagnose.Union(r.Meter, r.retained), id)
	return d, nil
}

// WhyMeasured diagnoses a filter by the traffic in a capture.
func WhyMeasured(ctx context.Context, c Config, filter string, limit time.Duration) (*model.Diagnosis, error) {
	if c.Pcaps == nil && c.Sniff == "" {
		return nil, errors.New("name a broker, or a capture, whose traffic the filter can be tried on")
	}
	c.StreamFor = limit
	r := New(c)
	if err := r.Start(ctx); err != nil {
		return nil, err
	}
	defer r.Close()
	if c.Live {
		select {
		case <-ctx.Done():
		case <-time.After(limit):
		}
	}
	return diagnose.Measured(r.snapshot(noTopics), filter), nil
}

// CheckClientID reads the evidence only to see whether an exact client ID is someone else's.
func CheckClientID(ctx context.Context, c Config) error {
	if c.Endpoint.ClientID == "" {
		return nil
	}
	r := New(c)
	defer r.Close()
	if err := r.loadSources(ctx); err != nil {
		return err
	}
	return r.checkClientID()
}

// Why diagnoses a filter beside a running audit.
func (r *Run) Why(ctx context.Context, filter string, limit time.Duration) (*model.Diagnosis, error) {
	if r.probe == nil || r.probe.Single() {
		return diagnose.Measured(r.snapshot(noTopics), filter), nil
	}
	endpoint := *r.config.Endpoint
	endpoint.ClientID = endpoint.NewID()
	r.probe.Own(endpoint.ClientID)
	resume := r.store.IgnoreCounts() // they take in a connection that the audit has no account of
	defer resume()
	return diagnose.Filter(ctx, diagnose.Options{Endpoint: &endpoint, Filter: filter, For: limit})
}

// Peek returns the next message that matches a path. It is not stored.
func (r *Run) Peek(ctx context.Context, path string) (probe.Message, error) {
	if r.probe == nil {
		return probe.Message{}, errors.New("payloads need a broker URL: those in a capture are never read")
	}
	return r.probe.Peek(ctx, path)
}
