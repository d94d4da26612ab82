package probe

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// A stopped process reads nothing. The broker queues and then drops its
// messages, and the backlog would later pass for a burst. No signal tells of
// SIGSTOP, a frozen container or a debugger in time, so the process watches for
// a hole in its own clock.
const (
	beatEvery = 500 * time.Millisecond
	// pauseAfter is long enough for a busy machine, and too short for a backlog to make a burst.
	pauseAfter = 1500 * time.Millisecond
)

var errPaused = errors.New("the auditor was paused")

// epoch gives a monotonic clock whose readings fit an atomic integer.
var epoch = time.Now()

// pauses is shared, as a pause stops the whole process.
var pauses = pauseWatch{taps: map[*tap]struct{}{}}

// pauseWatch ends the connections that a pause has touched.
type pauseWatch struct {
	awake atomic.Int64 // when the process was last seen running, since epoch

	mu    sync.Mutex // held during a suspension, so that nothing connects
	taps  map[*tap]struct{}
	beat  *time.Timer
	count int
}

// Pauses is how many pauses of this process have ended connections.
func Pauses() int {
	pauses.check()
	pauses.mu.Lock()
	defer pauses.mu.Unlock()
	return pauses.count
}

// check returns the time since epoch. By then, every connection from before a
// pause is marked, and counts nothing more.
func (w *pauseWatch) check() time.Duration {
	last := w.awake.Load()
	now := time.Since(epoch)
	if now-time.Duration(last) <= pauseAfter {
		w.awake.CompareAndSwap(last, int64(now))
		return now
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.awake.Load() == last { // or another goroutine was first
		w.endAll(epoch.Add(time.Duration(last)))
		w.awake.Store(int64(time.Since(epoch)))
	}
	return now
}

func (w *pauseWatch) endAll(pausedAt time.Time) {
	if len(w.taps) > 0 {
		w.count++
	}
	for t := range w.taps {
		t.pausedAt.CompareAndSwap(nil, &pausedAt)
		t.leaving.Store(true)
		go t.leave()
	}
}

// suspend disconnects, and connects nothing until stop has returned.
func (w *pauseWatch) suspend(stop func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.endAll(time.Now())
	for t := range w.taps {
		<-t.closed
	}
	stop()
	w.awake.Store(int64(time.Since(epoch)))
}

// awaitResume returns once no suspension is under way.
func (w *pauseWatch) awaitResume() {
	w.mu.Lock()
	defer w.mu.Unlock()
}

// watch covers a connection until it is closed.
func (w *pauseWatch) watch(t *tap) {
	w.check()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.taps[t] = struct{}{}
	if w.beat == nil {
		w.beat = time.AfterFunc(beatEvery, w.onBeat)
	}
	go func() {
		<-t.closed
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.taps, t)
	}()
}

// onBeat keeps a quiet broker from looking like a pause.
func (w *pauseWatch) onBeat() {
	w.check()
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.taps) == 0 {
		w.beat = nil
		return
	}
	w.beat.Reset(beatEvery)
}
