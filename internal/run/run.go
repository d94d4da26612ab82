// Package run wires the sources, the rates and the rules into one running audit.
package run

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mqttaudit/internal/capture"
	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/sparkplug"
	"mqttaudit/probe"
	"mqttaudit/rates"
	"mqttaudit/rules"
	"mqttaudit/sysreader"
)

// Config says what to audit.
type Config struct {
	Endpoint *probe.Endpoint // nil for no probe
	Branches []string        // valid paths
	// Unattended forgets idle topics and judges recent rates, to run for months.
	Unattended bool
	Retained   bool // measure the retained snapshot too
	// Sized is paths whose peak and publishers' QoS are wanted from the start.
	Sized []string
	Evidence
	// Live follows the evidence in the present. Otherwise it is read once, and
	// judged on its own clock.
	Live      bool
	Policy    *policy.Policy
	Top       int // topics to list; 0 is all
	MaxTopics int
	Version   string
	// Notice tells the user of a problem that the audit survives.
	Notice func(format string, args ...any)
	// Recall, if set, may add what history knows to each Snapshot before it is judged.
	Recall func(*model.Snapshot)
	// State, if set, already has sources of its own.
	State *model.State

	// branchesFor, if set, chooses the branches once the evidence is read.
	branchesFor func(*model.Snapshot) []string
}

// Target names what is audited.
func (c Config) Target() string {
	if c.Endpoint == nil {
		return "the evidence"
	}
	return c.Endpoint.String()
}

// Run is an audit in progress.
type Run struct {
	Meter *rates.Meter

	retained  *rates.Meter // nil unless it is wanted
	sparkplug sparkplug.Tracker
	typed     atomic.Pointer[string] // a path that the user is sizing
	config    Config
	state     *model.State
	policy    atomic.Pointer[policy.Policy]
	probe     *probe.Probe     // nil without an endpoint
	capture   *capture.Capture // nil without one
	start     time.Time
	stops     []context.CancelFunc
	wg        sync.WaitGroup
	closers   []func()
}

// New returns an audit that has not started.
func New(c Config) *Run {
	r := &Run{config: c, state: cmp.Or(c.State, model.NewState()), Meter: rates.NewMeter(cmp.Or(c.MaxTopics, rates.DefaultMaxTopics)), start: time.Now()}
	r.policy.Store(c.Policy)
	r.sparkplug.Reorder = time.Duration(c.Policy.Limits.Reorder)
	r.Meter.Follow(c.Sized)
	return r
}

// Start reads the evidence, connects, and measures until Finish or Close.
func (r *Run) Start(ctx context.Context) error {
	followers, err := r.gather(ctx)
	if err == nil && r.capture != nil {
		r.capture.Report(r.snapshot())
	}
	if err == nil && r.config.Endpoint != nil {
		err = r.connect(ctx)
		followers = append(followers, r.followSubscriptions, func(ctx context.Context) { every(ctx, time.Second, 0, r.tick) })
	}
	if r.config.Unattended {
		followers = append(followers, func(ctx context.Context) { every(ctx, time.Minute, 0, r.Meter.ForgetIdle) })
	}
	if err != nil {
		r.Close()
		return err
	}
	for i := 0; r.config.Live && i < len(followers); i++ {
		r.spawn(ctx, followers[i])
	}
	return nil
}

// spawn runs work until the audit stops. That is not when ctx ends: Ctrl-C still wants a result.
func (r *Run) spawn(ctx context.Context, work func(context.Context)) {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	r.stops = append(r.stops, stop)
	r.wg.Go(func() { work(ctx) })
}

func (r *Run) stop() {
	for _, stop := range r.stops {
		stop()
	}
	r.wg.Wait()
}

func (r *Run) connect(ctx context.Context) error {
	c := r.config
	if id := c.Endpoint.ClientID; id != "" {
		if err := r.checkClientID(id); err != nil {
			return err
		}
	}
	if c.branchesFor != nil {
		c.Branches = c.branchesFor(r.snapshot())
	}
	sys := sysreader.NewSys(r.state)
	o := probe.Options{
		Endpoint: *c.Endpoint, Branches: c.Branches, State: r.state, Counter: &r.Meter.Counter, Sparkplug: &r.sparkplug,
		Sys: sys, SysFilters: sysreader.SysFilters(c.Endpoint.URL.Hostname()),
	}
	if c.Retained {
		r.retained = rates.NewMeter(cmp.Or(c.MaxTopics, rates.DefaultMaxTopics))
		o.Retained = &r.retained.Counter
	}
	p := probe.New(o)
	sys.Received = p.Received
	if err := p.Start(ctx); err != nil {
		return err
	}
	r.probe, r.closers = p, append(r.closers, p.Close)
	return nil
}

// checkClientID refuses an ID that is someone else's: connecting with it would
// throw that client off and erase its session.
func (r *Run) checkClientID(id string) error {
	if e := r.config.Policy.Entry(id); e != nil && !strings.HasPrefix(id, model.IDPrefix) {
		return fmt.Errorf("--client-id %s matches %q in the policy, and would throw that client off the broker; use an ID of the auditor's own", id, e.ID)
	}
	if c := r.snapshot().Client(id); c != nil && !c.Gone {
		return fmt.Errorf("--client-id %s has a session on the broker (%s), which connecting would erase; use an ID of the auditor's own", id, strings.Join(c.Sources, ", "))
	}
	return nil
}

// every calls f at an interval, but rests for at least restRatio times as long
// as f took, so that a large site costs a bounded share of a core.
func every(ctx context.Context, interval time.Duration, restRatio int, f func()) {
	timer := time.NewTimer(interval)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
		began := time.Now()
		f()
		took := time.Since(began)
		timer.Reset(max(interval-took, took*time.Duration(restRatio)))
	}
}

// manyTopics is where the tables start to dominate memory. They hold no
// pointers, so collecting garbage early costs little and saves half of it.
const manyTopics = 100_000

var collectEarly sync.Once

func (r *Run) tick() {
	now := time.Now()
	if r.Meter.Counter.Topics() > manyTopics {
		collectEarly.Do(func() { debug.SetGCPercent(10) })
	}
	r.Meter.Tick(now, r.probe.Observed(now))
	if r.retained != nil {
		r.retained.Tick(now, 0)
	}
}

// followSubscriptions tells the meter which filters are held, and the probe
// which of them feed a historian.
func (r *Run) followSubscriptions(ctx context.Context) {
	var changes uint64
	var site *policy.Policy
	var typed *string
	follow := func() {
		if n := r.state.Changes(); n != changes || site != r.policy.Load() || typed != r.typed.Load() {
			changes, site, typed = n, r.policy.Load(), r.typed.Load()
			sized := r.config.Sized
			if typed != nil {
				sized = []string{*typed}
			}
			snap := r.snapshot()
			site.Annotate(snap)
			r.probe.Sample(append(rules.HistorianPaths(snap), sized...))
			r.Meter.Follow(append(snap.Paths(), sized...))
		}
	}
	follow()
	every(ctx, time.Second/2, 10, follow)
}

func (r *Run) snapshot() *model.Snapshot {
	if r.config.Live {
		return r.state.Snapshot(r.start, time.Now())
	}
	from, through := r.state.Period()
	return r.state.Snapshot(cmp.Or(from, r.start), cmp.Or(through, r.start))
}

// Result judges what is known now.
func (r *Run) Result() *model.Result { return r.judge(r.snapshot()) }

// measure adds the traffic to a Snapshot, with the top busiest topics.
func (r *Run) measure(snap *model.Snapshot, top int) *model.Snapshot {
	if snap.Measure(r.Meter, top); r.config.Unattended {
		snap.PreferRecent()
	}
	if r.retained != nil {
		snap.MeasureRetained(r.retained)
	}
	asOf := snap.End
	if !r.config.Live { // nothing more can come
		asOf = asOf.Add(r.sparkplug.Reorder)
	}
	snap.AddSparkplug(r.sparkplug.Nodes(asOf))
	return snap
}

func (r *Run) judge(snap *model.Snapshot) *model.Result {
	if r.config.Recall != nil {
		r.config.Recall(snap)
	}
	result := rules.Judge(r.measure(snap, r.config.Top), r.policy.Load())
	result.Version = r.config.Version
	return result
}

// Watch passes on a result about once a second, until the context ends.
func (r *Run) Watch(ctx context.Context, use func(*model.Result)) {
	use(r.Result())
	every(ctx, time.Second, 10, func() { use(r.Result()) })
}

// SetPolicy judges by another policy from now on. The connection stays as it is.
func (r *Run) SetPolicy(p *policy.Policy) { r.policy.Store(p) }

// Interrupted records that the audit ends before its time.
func (r *Run) Interrupted(detail string) {
	r.state.Gap(model.Gap{Kind: model.GapInterrupted, Source: "audit", Detail: detail})
}

// Finish disconnects, and returns the last result.
func (r *Run) Finish() *model.Result { return r.judge(r.finish()) }

func (r *Run) finish() *model.Snapshot {
	if r.probe != nil {
		r.probe.Settle(context.Background())
	}
	r.stop()
	if r.probe != nil {
		r.tick()
	}
	if r.capture != nil && r.config.Live {
		r.capture.Idle()
		r.capture.Finish()
		r.capture.Report(r.snapshot())
	}
	snap := r.snapshot()
	r.Close()
	return snap
}

// Close disconnects without a result.
func (r *Run) Close() {
	r.stop()
	for _, f := range r.closers {
		f()
	}
}
