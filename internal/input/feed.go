package input

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// feedPause is how long a stream must be quiet to have caught up with the present.
	feedPause = 400 * time.Millisecond
	// recently is how near the present an item's stamp must be to show the same.
	recently = time.Second
	// maxBacklog is how long a stream with no pause and no such stamp is taken to be catching up.
	maxBacklog = 30 * time.Second
)

// Feed reads a stream that may stay open: first its backlog, and then items as they happen.
type Feed struct {
	File *File
	// Read takes the stream to its end, and calls Item as it goes.
	Read func() error
	// GoLive is called when the stream has caught up, unless it has ended by then.
	GoLive func()
	// End is called when the stream ends by itself, with Read's error. Load returns its own.
	End func(wasLive bool, err error) error

	began  time.Time
	items  atomic.Int64
	recent atomic.Bool
	done   chan struct{}
	err    error

	mu                  sync.Mutex
	live, ended, closed bool
}

// Item notes one more item, with its timestamp or the zero time.
func (f *Feed) Item(stamp time.Time) {
	f.items.Add(1)
	if !stamp.Before(f.began.Add(-recently)) && stamp.Before(time.Now().Add(recently)) {
		f.recent.Store(true)
	}
}

// Load starts to read, and returns when the stream has ended or caught up, or the context has ended.
func (f *Feed) Load(ctx context.Context) error {
	f.began, f.done = time.Now(), make(chan struct{})
	go f.read()
	for before := int64(-1); ; {
		select {
		case <-f.done:
			return f.err
		case <-ctx.Done():
			return nil
		case <-time.After(feedPause):
		}
		items := f.items.Load()
		if items == before || f.recent.Load() || time.Since(f.began) > maxBacklog {
			break
		}
		before = items
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.ended {
		f.live = true
		f.GoLive()
	}
	return f.err
}

func (f *Feed) read() {
	defer close(f.done)
	err := f.Read()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ended = true
	if !f.closed {
		f.err = f.End(f.live, err)
	}
}

// Close stops reading, and waits until Read has returned.
func (f *Feed) Close() {
	f.mu.Lock()
	f.closed = true
	f.mu.Unlock()
	_ = f.File.Close()
	<-f.done
}
