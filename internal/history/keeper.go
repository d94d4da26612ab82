package history

import (
	"time"

	"mqttaudit/internal/model"
)

const (
	// LookEvery is how often a live run should be observed. The meter still has
	// its single seconds then, for the peaks.
	LookEvery = 5 * time.Second
	// flushEvery is the most that a crash loses, on all but the largest sites.
	flushEvery = time.Minute
	// flushRest keeps writing to a hundredth of the time.
	flushRest = 100
)

// Keep observes a live run's result, and writes now and then. It reports
// whether it tried to.
func (r *Recorder) Keep(result *model.Result, peaks Peaks) (tried bool, err error) {
	r.Observe(result, peaks)
	began := r.Now()
	if began.Before(r.nextFlush) {
		return false, nil
	}
	err = r.Flush()
	r.nextFlush = began.Add(max(flushEvery, flushRest*r.Now().Sub(began)))
	return true, err
}
