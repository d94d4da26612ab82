package run

import (
	"context"
	"errors"
	"strconv"
	"time"

	"mqttaudit/internal/capture"
	"mqttaudit/internal/input"
	"mqttaudit/internal/model"
	"mqttaudit/internal/sockets"
	"mqttaudit/sysreader"
	"mqttaudit/sysreader/broker"
)

// Evidence is the sources beside the probe.
type Evidence struct {
	Logs, Snapshots []string
	// RotatedSought is set if Logs has all the rotated files that there are.
	RotatedSought bool
	API           *sysreader.APIOptions
	Pcaps         []string
	Sniff         string   // an interface
	Ports         []uint16 // if set, the only ones in a capture that count
	// Config, if set, is the broker's configuration, and Sockets where its connections are.
	Config  *broker.ConfigPlace
	Sockets *sockets.Place
	// ACL, if set, is a file that stands for the broker's access rules.
	ACL string
	// StreamFor is how long a capture stream is read, unless it is Live.
	StreamFor time.Duration
}

// Any reports whether there is a source of clients.
func (e Evidence) Any() bool { return e.clientSources() > 0 }

// clientSources leaves out the configuration, which only helps to read the others.
func (e Evidence) clientSources() int {
	return len(e.clientOpeners())
}

// source is the life cycle of every kind of evidence.
type source interface {
	// Load reads up to the present. It records a failure as a gap too.
	Load(context.Context) error
	// Follow keeps up with the present until the context ends, and then catches up once more.
	Follow(context.Context)
	// Close returns when the source has stopped writing evidence.
	Close()
}

// reporter is a source that has more to say once all the others are loaded.
type reporter interface{ Report() }

// opener makes one source, under the name that its failure is reported by.
type opener struct {
	name string
	open func(*Run) (source, error)
}

// openers registers the sources, in the order in which they are loaded.
func (e Evidence) openers() []opener {
	switch {
	case e.Config != nil && !sysreader.HasOnlyRules(*e.Config): // before the log, which it tells how to read
		return append([]opener{{"configuration", openConfig}}, e.clientOpeners()...)
	case e.Config != nil || e.ACL != "" || e.API != nil:
		return append([]opener{{rulesSource, openRules}}, e.clientOpeners()...)
	}
	return e.clientOpeners()
}

func (e Evidence) clientOpeners() (list []opener) {
	if e.API != nil {
		list = append(list, opener{"api", openAPI})
	}
	for _, path := range e.Snapshots {
		list = append(list, opener{"snapshot " + input.Name(path), func(r *Run) (source, error) { return sysreader.OpenSavedState(r.store, path) }})
	}
	if len(e.Pcaps) > 0 {
		list = append(list, opener{e.captureName(), openCaptureFiles})
	}
	if len(e.Logs) > 0 { // after a capture, which it is cut to
		list = append(list, opener{"log", openLog})
	}
	if e.Sniff != "" { // after the log, which names the ports
		list = append(list, opener{e.captureName(), openSniffer})
	}
	if e.Sockets != nil {
		list = append(list, opener{"sockets", openSockets})
	}
	return list
}

func (e Evidence) captureName() string {
	if e.Sniff != "" {
		return "capture on " + e.Sniff
	}
	return "capture " + input.Name(e.Pcaps[0])
}

// settingError is a mistake in how a source is named, which no other source makes up for.
type settingError struct{ error }

func openAPI(r *Run) (source, error) {
	api, err := sysreader.NewAPI(r.store, *r.config.API)
	if err != nil {
		return nil, settingError{err}
	}
	return api, nil
}

func openLog(r *Run) (source, error) {
	o := sysreader.LogOptions{Paths: r.config.Logs, Live: r.config.Live, From: r.config.Checkpoint}
	for _, s := range r.sources {
		if files, ok := s.(*capture.Files); ok && !r.config.Live {
			o.Until = files.End()
		}
	}
	return sysreader.OpenLog(r.store, o)
}

func openCaptureFiles(r *Run) (source, error) {
	c := &r.config
	return capture.OpenFiles(r.captureOptions(), capture.FileOptions{Paths: c.Pcaps, Live: c.Live, StreamFor: c.StreamFor})
}

func openSniffer(r *Run) (source, error) {
	o := r.captureOptions()
	if !o.OnlyPorts {
		o.Ports = append(o.Ports, r.store.Ports()...)
	}
	if len(o.Ports) == 0 {
		o.Ports = []uint16{1883, 8883}
		r.config.Notice("capturing ports 1883 and 8883; name others with --port")
	}
	return capture.Sniff(o, r.config.Sniff)
}

func (r *Run) captureOptions() capture.Options {
	c := &r.config
	o := capture.Options{
		Name: c.captureName(), Store: r.store, Meter: r.Meter, Sparkplug: &r.sparkplug,
		Probing: c.Endpoint != nil, Branches: c.Branches, Ports: c.Ports, OnlyPorts: c.Ports != nil,
		Approved: r.approved,
	}
	if c.Endpoint != nil && c.Ports == nil {
		port, _ := strconv.ParseUint(c.Endpoint.URL.Port(), 10, 16)
		o.Ports = []uint16{uint16(port)}
	}
	return o
}

// loadSources reads each source up to the present. One that fails becomes a gap, unless it is all there is.
func (r *Run) loadSources(ctx context.Context) error {
	var failures []error
	for _, o := range r.config.openers() {
		err := r.loadSource(ctx, o)
		if _, fatal := errors.AsType[settingError](err); fatal {
			return err
		}
		if err != nil {
			failures = append(failures, err)
		}
	}
	if r.config.Endpoint == nil && len(failures) == r.config.clientSources() {
		return errors.Join(failures...)
	}
	for _, err := range failures {
		r.config.Notice("going on without a source: %v", err)
	}
	for _, s := range r.sources {
		if s, ok := s.(reporter); ok {
			s.Report()
		}
	}
	return nil
}

func (r *Run) loadSource(ctx context.Context, o opener) error {
	s, err := o.open(r)
	if err != nil {
		r.notes.Gap(model.Gap{Source: o.name, Subject: o.name, Code: model.SourceFailed, Affects: model.StateFacts, Cause: err.Error()})
		return err
	}
	r.sources = append(r.sources, s)
	return s.Load(ctx)
}
