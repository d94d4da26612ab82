package history

import (
	"context"
	"time"

	"mqttaudit/internal/model"
)

const (
	// lookEvery is how often a live run should be observed. The meter still has
	// its single seconds then, for the peaks.
	lookEvery = 5 * time.Second
	// flushEvery is the most that a crash loses, on all but the largest sites.
	flushEvery = time.Minute
	// flushRest keeps writing to a hundredth of the time.
	flushRest = 100
)

// RestAfter is the pause after a look that took some time. It keeps judging to a
// twentieth of a core on a large site.
func RestAfter(took time.Duration) time.Duration { return max(lookEvery-took, 20*took) }

// Keep observes a live run's result, and writes now and then. It reports
// whether it tried to.
func (r *Recorder) Keep(result *model.Result, peaks Peaks) (tried bool, err error) {
	r.Observe(result, peaks)
	began := r.Now()
	if began.Before(r.nextFlush) {
		return false, nil
	}
	err = r.Flush()
	took := r.Now().Sub(began)
	r.nextFlush = began.Add(max(flushEvery, flushRest*took))
	return true, err
}

// Keeper records a run, and tells the user when writing fails and when it works
// again. A nil Keeper does nothing.
type Keeper struct {
	Recorder *Recorder
	Notice   func(format string, args ...any)

	failure error // of the last write
}

// Keep takes a result of a run in progress, and returns the last write's failure.
func (k *Keeper) Keep(result *model.Result, peaks Peaks) error {
	if k == nil {
		return nil
	}
	tried, err := k.Recorder.Keep(result, peaks)
	switch {
	case !tried:
		return k.failure
	case err != nil && k.failure == nil:
		k.Notice("%v; still trying", err)
	case err == nil && k.failure != nil:
		k.Notice("the history can be written again")
	}
	k.failure = err
	return err
}

// Follow keeps a run's results until stop is called.
func (k *Keeper) Follow(result func() *model.Result, peaks Peaks) (stop func()) {
	if k == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		rest := lookEvery
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(rest):
			}
			began := time.Now()
			_ = k.Keep(result(), peaks) // Close reports a failure that lasts
			rest = RestAfter(time.Since(began))
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

// Close records the run's last result, unless that is nil.
func (k *Keeper) Close(last *model.Result, peaks Peaks) error {
	if k == nil {
		return nil
	}
	if last != nil {
		k.Recorder.Observe(last, peaks)
	}
	return k.Recorder.Close()
}
