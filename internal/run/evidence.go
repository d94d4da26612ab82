package run

import (
	"context"
	"errors"
	"time"

	"mqttaudit/internal/input"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader"
)

// Evidence is the sources beside the probe.
type Evidence struct {
	Logs, Snapshots []string
	API             *sysreader.APIOptions
	Pcaps           []string
	Sniff           string   // an interface
	Ports           []uint16 // if set, the only ones in a capture that count
	// StreamFor is how long a capture stream is read, unless it is Live.
	StreamFor time.Duration
}

// Any reports whether there is a source.
func (e Evidence) Any() bool {
	return len(e.Logs)+len(e.Snapshots)+len(e.Pcaps) > 0 || e.Sniff != "" || e.API != nil
}

// gather reads each source up to the present, and returns the work that keeps
// them up to date. A source that fails becomes a gap, unless it is all there is.
func (r *Run) gather(ctx context.Context) (followers []func(context.Context), err error) {
	c := r.config
	var failures []error
	working := c.Endpoint != nil
	note := func(err error) {
		if working = working || err == nil; err != nil {
			failures = append(failures, err)
		}
	}
	unopened := func(name string, err error) {
		if note(err); err != nil {
			r.state.Gap(model.Gap{Kind: model.GapFailed, Source: name, Detail: err.Error()})
		}
	}

	if c.API != nil {
		api, err := sysreader.NewAPI(r.state, *c.API)
		if err != nil {
			return nil, err
		}
		note(api.Poll(ctx))
		followers = append(followers, api.Follow)
	}
	for _, path := range c.Snapshots {
		unopened("snapshot "+input.Name(path), sysreader.ReadSnapshot(r.state, path))
	}
	var until time.Time
	if len(c.Pcaps) > 0 {
		follow, end, err := r.readCaptures(ctx)
		unopened(captureName(c.Pcaps), err)
		followers, until = append(followers, follow...), end
	}
	if len(c.Logs) > 0 {
		if log, err := sysreader.OpenLog(r.state, c.Logs); err != nil {
			unopened("log", err)
		} else {
			r.closers = append(r.closers, log.Close)
			log.Until = until
			note(log.Replay(ctx, c.Live))
			followers = append(followers, log.Follow)
		}
	}
	if c.Sniff != "" { // after the log, which names the ports
		err := r.sniff(ctx)
		unopened("capture on "+c.Sniff, err)
	}

	if !working {
		return nil, errors.Join(failures...)
	}
	for _, err := range failures {
		c.Notice("going on without a source: %v", err)
	}
	return followers, nil
}
