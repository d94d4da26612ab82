package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"mqttaudit/internal/history"
	"mqttaudit/internal/model"
	"mqttaudit/internal/review"
	"mqttaudit/internal/run"
)

func (t *target) addHistoryFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&t.History, "history", "", "SQLite `file` that keeps the runs, for ages and for review")
}

// keeper records a run in the history. A nil keeper does nothing.
type keeper struct {
	recorder *history.Recorder
	notice   func(string, ...any)
	failure  error // of the last write
}

// keepHistory opens the history, if one is named, and lets the run recall from it.
func (t *target) keepHistory(config *run.Config) (*keeper, error) {
	if t.History == "" {
		return nil, nil
	}
	if err := t.protected.CheckHistory(t.History); err != nil {
		return nil, err
	}
	name := review.BrokerName(t.Broker, t.policy.Site)
	if config.State != nil { // the embedded broker has a new port every time
		name = "demo"
	}
	recorder, err := history.Open(t.History, history.Options{Broker: name, Retention: time.Duration(t.policy.Settings.HistoryRetention)})
	if err != nil {
		return nil, err
	}
	config.Recall = recorder.Recall
	return &keeper{recorder: recorder, notice: config.Notice}, nil
}

// keep takes a result of a run in progress, and returns the last write's failure.
func (k *keeper) keep(r *run.Run, result *model.Result) error {
	if k == nil {
		return nil
	}
	if tried, err := k.recorder.Keep(result, r.Meter.PeaksSince); tried {
		if err != nil && k.failure == nil {
			k.notice("%v; still trying", err)
		} else if err == nil && k.failure != nil {
			k.notice("the history can be written again")
		}
		k.failure = err
	}
	return k.failure
}

// follow keeps a run's results until stop is called.
func (k *keeper) follow(r *run.Run) (stop func()) {
	if k == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for rest := history.LookEvery; sleep(ctx, rest); {
			began := time.Now()
			_ = k.keep(r, r.Result())
			rest = restAfter(time.Since(began))
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

// restAfter keeps judging to a twentieth of a core on a large site.
func restAfter(took time.Duration) time.Duration { return max(history.LookEvery-took, 20*took) }

// sleep reports whether the whole time passed.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// close records the run's last result, unless that is nil.
func (k *keeper) close(r *run.Run, last *model.Result) error {
	if k == nil {
		return nil
	}
	if last != nil {
		k.recorder.Observe(last, r.Meter.PeaksSince)
	}
	return k.recorder.Close()
}

// auditFor listens, records and writes the result. A history that cannot be
// written is reported last, so that it costs no result.
func (t *target) auditFor(ctx context.Context, config run.Config, period time.Duration, v *verdict) error {
	if err := t.protected.CheckOutputs(v.files...); err != nil {
		return err
	}
	k, err := t.keepHistory(&config)
	if err != nil {
		return err
	}
	r, result, err := listenWith(ctx, config, period, k)
	unrecorded := k.close(r, result)
	if err != nil {
		return err
	}
	err = v.conclude(result)
	if _, reported := errors.AsType[exitCode](err); reported && unrecorded != nil {
		return unrecorded
	}
	return errors.Join(err, unrecorded)
}
