package capture

import (
	"context"
	"fmt"
	"time"

	"mqttaudit/internal/input"
	"mqttaudit/internal/model"
)

const (
	// streamLag allows for tcpdump, which can hold packets back for a second.
	streamLag = 2 * time.Second
	// reportRest keeps inferring filters to a twentieth of a core.
	reportRest = 20
)

// FileOptions says which capture files to read.
type FileOptions struct {
	Paths []string // in order; a stream must come last
	// Live goes on reading a stream. Otherwise it is read for StreamFor.
	Live      bool
	StreamFor time.Duration
}

// Files is a capture that is read from files or a stream.
type Files struct {
	*Capture
	options FileOptions
	files   []*input.File
	feed    *input.Feed // nil unless a stream is followed
	end     time.Time
}

// OpenFiles opens capture files.
func OpenFiles(o Options, files FileOptions) (*Files, error) {
	f := &Files{options: files}
	for _, path := range files.Paths {
		file, err := input.Open(path)
		if err != nil {
			f.Close()
			return nil, fmt.Errorf("cannot read the capture: %w", err)
		}
		f.files = append(f.files, file)
	}
	f.Capture = New(o)
	return f, nil
}

// Load reads up to the present.
func (f *Files) Load(ctx context.Context) error {
	for i, file := range f.files {
		var err error
		switch {
		case file.Stream && f.options.Live:
			err = f.loadStream(ctx, file)
		case file.Stream:
			limited, cancel := context.WithTimeout(ctx, f.options.StreamFor)
			err = f.Read(limited, file, nil)
			cancel()
		default:
			err = f.Read(ctx, file, nil)
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", f.options.Paths[i], err)
			f.fail(err.Error())
			return err
		}
		if f.feed != nil {
			return nil
		}
	}
	f.end = f.Finish()
	return nil
}

func (f *Files) loadStream(ctx context.Context, file *input.File) error {
	f.feed = &input.Feed{File: file, GoLive: func() { f.goLive(streamLag) }}
	f.feed.Read = func() error { return f.Read(context.WithoutCancel(ctx), file, f.feed.Item) }
	f.feed.End = func(wasLive bool, err error) error {
		f.Finish()
		switch {
		case wasLive && err != nil:
			f.fail(err.Error())
		case wasLive:
			f.fail("the stream ended during the audit")
		}
		return err
	}
	return f.feed.Load(ctx)
}

// End is the time of the last packet, once the files have been read to their end.
func (f *Files) End() time.Time { return f.end }

// Report is the last word on files that are not followed, so it lets go of their connections and topics.
func (f *Files) Report() {
	f.Capture.Report()
	if !f.options.Live {
		f.Capture = nil
	}
}

// Follow keeps a stream's clock and inferences up to date, until the context ends.
func (f *Files) Follow(ctx context.Context) {
	if f.feed != nil {
		f.keepReporting(ctx)
		f.Finish()
	}
	f.Report()
}

// Close closes the files, and waits until nothing more is read.
func (f *Files) Close() {
	if f.feed != nil {
		f.feed.Close()
	}
	for _, file := range f.files {
		_ = file.Close()
	}
}

func (c *Capture) goLive(lag time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.live = true
	c.source.Follow(lag)
}

func (c *Capture) keepReporting(ctx context.Context) {
	for rest := time.Second; ; {
		select {
		case <-ctx.Done():
			c.idle()
			return
		case <-time.After(rest):
		}
		began := time.Now()
		c.idle()
		c.Report()
		rest = max(time.Second, reportRest*time.Since(began))
	}
}

// fail records that nothing more will be read.
func (c *Capture) fail(cause string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.source.Gap(model.Gap{Code: model.SourceFailed, Affects: c.facts(), Cause: cause})
	if c.live {
		c.live = false
		c.source.Interrupted()
	}
}
