package run

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"mqttaudit/internal/capture"
	"mqttaudit/internal/input"
	"mqttaudit/internal/model"
)

func captureName(paths []string) string { return "capture " + input.Name(paths[0]) }

func (r *Run) newCapture(name string) *capture.Capture {
	c := r.config
	o := capture.Options{Name: name, State: r.state, Meter: r.Meter, Sparkplug: &r.sparkplug, Probing: c.Endpoint != nil, Branches: c.Branches, Ports: c.Ports, OnlyPorts: c.Ports != nil}
	if c.Endpoint != nil && c.Ports == nil {
		port, _ := strconv.ParseUint(c.Endpoint.URL.Port(), 10, 16)
		o.Ports = []uint16{uint16(port)}
	}
	r.capture = capture.New(o)
	return r.capture
}

// readCaptures reads files to their end, and returns when that was unless the
// audit is live. A live audit goes on reading a stream, which must come last.
func (r *Run) readCaptures(ctx context.Context) (followers []func(context.Context), end time.Time, err error) {
	var files []*input.File
	for _, path := range r.config.Pcaps {
		f, err := input.Open(path)
		if err != nil {
			return nil, end, fmt.Errorf("cannot read the capture: %w", err)
		}
		files, r.closers = append(files, f), append(r.closers, func() { _ = f.Close() })
	}
	name := captureName(r.config.Pcaps)
	c := r.newCapture(name)
	for i, f := range files {
		switch {
		case !f.Stream:
			err = c.Read(ctx, f)
		case r.config.Live:
			go func() { // it may block for ever, so nothing waits for it
				if err := c.Read(context.WithoutCancel(ctx), f); err != nil {
					r.state.Gap(model.Gap{Kind: model.GapFailed, Source: name, Detail: err.Error()})
				}
				c.Finish()
			}()
			return []func(context.Context){r.followCapture}, end, nil
		default:
			err = readFor(ctx, r.config.StreamFor, func() error { return c.Read(context.WithoutCancel(ctx), f) })
		}
		if err != nil {
			return nil, end, fmt.Errorf("%s: %w", r.config.Pcaps[i], err)
		}
	}
	if end = c.Finish(); r.config.Live {
		end = time.Time{}
	}
	return nil, end, nil
}

// readFor gives a stream some time to end.
func readFor(ctx context.Context, limit time.Duration, read func() error) error {
	ended := make(chan error, 1)
	go func() { ended <- read() }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	case <-time.After(limit):
	}
	return nil
}

// sniff starts at once, so that it sees the probe connect.
func (r *Run) sniff(ctx context.Context) error {
	logged := r.snapshot().Broker.Ports
	c := r.newCapture("capture on " + r.config.Sniff)
	ports := c.Ports
	if !c.OnlyPorts {
		ports = slices.Concat(ports, logged)
	}
	if len(ports) == 0 {
		ports = []uint16{1883, 8883}
		r.config.Notice("capturing ports 1883 and 8883; name others with --port")
	}
	c.Ports = ports
	read, err := c.Sniff(r.config.Sniff, ports)
	if err != nil {
		r.capture = nil
		return err
	}
	r.spawn(ctx, read)
	r.spawn(ctx, r.followCapture)
	return nil
}

// followCapture keeps a live capture's clock and inferences up to date.
func (r *Run) followCapture(ctx context.Context) {
	every(ctx, time.Second, 20, func() {
		r.capture.Idle()
		r.capture.Report(r.snapshot())
	})
}
