package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"mqttaudit/internal/config"
	"mqttaudit/internal/history"
	"mqttaudit/internal/run"
	"mqttaudit/internal/show"
)

// plan is an audit that is ready to start.
type plan struct {
	settings *config.Config
	run      run.Config
	// historyName is what the history calls the broker.
	historyName string
}

// defaultToEverything is for the commands that take # when no branch is named, unless that costs money.
func (p *plan) defaultToEverything() {
	if p.run.Endpoint != nil && p.run.Cloud() == nil && len(p.run.Branches) == 0 {
		notice("measuring #; to measure less, name a branch with -t")
		p.run.Branches = []string{"#"}
	}
}

// openHistory lets the run recall from the history. The keeper is nil if none is named.
func (p *plan) openHistory() (*history.Keeper, error) {
	path := p.settings.History
	if path == "" {
		return nil, nil
	}
	if err := p.settings.Inputs.CheckHistory(path); err != nil {
		return nil, err
	}
	recorder, err := history.Open(path, history.Options{Broker: p.historyName, Retention: time.Duration(p.settings.HistoryRetention)})
	if err != nil {
		return nil, err
	}
	p.run.Recall = recorder.Recall
	if p.run.Remembered, err = recorder.Connections(); err != nil {
		p.run.Notice("%v; going on without them", err)
	}
	p.run.SaveCheckpoint = recorder.SaveCheckpoint
	if p.run.Checkpoint, err = recorder.Checkpoint(); err != nil {
		p.run.Notice("%v; going on without them", err)
	}
	return &history.Keeper{Recorder: recorder, Notice: p.run.Notice}, nil
}

// listen runs the audit for a time, or until it is interrupted. It records as it
// goes, so that a long audit has hourly figures. The caller finishes the run.
func (p *plan) listen(ctx context.Context, period time.Duration, keeper *history.Keeper) (*run.Run, error) {
	p.run.StreamFor = period
	r := run.New(p.run)
	if err := r.Start(ctx); err != nil {
		return nil, err
	}
	if p.run.Live {
		stop := keeper.Follow(r.Result, r.Meter.PeaksSince)
		defer stop()
		wait(ctx, r, period)
	}
	return r, nil
}

// listenAndRecord is listen with the history, if one is named. The caller closes the keeper, unless there is an error.
func (p *plan) listenAndRecord(ctx context.Context, period time.Duration) (*run.Run, *history.Keeper, error) {
	keeper, err := p.openHistory()
	if err != nil {
		return nil, nil, err
	}
	r, err := p.listen(ctx, period, keeper)
	if err != nil {
		_ = keeper.Close(nil, nil) // it has nothing to write
		return nil, nil, err
	}
	return r, keeper, nil
}

const clearLine = "\r\x1b[K"

// wait shows progress on a terminal.
func wait(ctx context.Context, r *run.Run, period time.Duration) {
	var refresh <-chan time.Time
	if isTerminal(os.Stderr) {
		refresh = time.Tick(time.Second)
		defer fmt.Fprint(os.Stderr, clearLine)
	}
	began := time.Now()
	progress := func() string { return show.Duration(time.Since(began)) + " of " + show.Duration(period) }
	done := time.After(period)
	for {
		select {
		case <-done:
			return
		case <-ctx.Done():
			r.Interrupted("stopped after " + progress())
			return
		case <-refresh:
			totals := r.Meter.Totals()
			fmt.Fprintf(os.Stderr, clearLine+"listening %s · %s · %s · Ctrl-C ends early",
				progress(), show.Plural(totals.Topics, "topic"), show.Rate(totals.Windows.Last10s.Rate))
		}
	}
}
