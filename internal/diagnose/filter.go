// Package diagnose finds out why a filter receives nothing.
package diagnose

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/topic/suggest"
	"mqttaudit/probe"
)

// maxAttempts ends a diagnosis on a machine that keeps stalling.
const maxAttempts = 5

// Options says what to diagnose, and where.
type Options struct {
	Endpoint *probe.Endpoint
	// Compare, if set, is a second login or broker to listen on at the same time.
	Compare  *probe.Endpoint
	Filter   string
	For      time.Duration     // for the whole diagnosis
	Progress func(step string) // optional
}

type diagnosis struct {
	notes
	Options
	path   string
	unsent bool // the filter is invalid or not harmless, and is only compared with the topics
	began  time.Time
	own    *listener
	other  *listener
	before model.Broker // its retained counts
	views  []*view      // the widest last

	hinted   bool          // the likely answer has been given
	rankTook time.Duration // the last time
	rankDue  time.Time
}

// Filter tests a filter against a broker. It fails only if it cannot connect.
func Filter(ctx context.Context, o Options) (*model.Diagnosis, error) {
	for range maxAttempts {
		before := probe.Pauses()
		d, err := attempt(ctx, o)
		receives := err == nil && d.Verdict == model.Receives
		if receives || probe.Pauses() == before {
			return d, err
		}
		if ctx.Err() != nil {
			break
		}
		if o.Progress != nil {
			o.Progress("The auditor was paused, so the silence proves nothing. Starting again.")
		}
	}
	return nil, errors.New("the auditor was paused before there was an answer")
}

func attempt(ctx context.Context, o Options) (*model.Diagnosis, error) {
	d := &diagnosis{Options: o, path: topic.Path(o.Filter), began: time.Now()}
	d.notes = notes{Diagnosis: model.NewDiagnosis(), progress: o.Progress}
	d.Diagnosis.Filter = o.Filter
	ctx, cancel := WithinLimit(ctx, o.For)
	defer cancel()
	if err := d.run(ctx); err != nil {
		return nil, err
	}
	return d.Diagnosis, nil
}

// WithinLimit ends a context just early enough to give an answer within a limit.
func WithinLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	margin := min(limit/20, 200*time.Millisecond)
	return context.WithTimeout(ctx, limit-margin)
}

func (d *diagnosis) run(ctx context.Context) error {
	d.vet()
	if d.unsent {
		d.compareUnsent(ctx)
		return nil
	}
	var err error
	d.own, err = d.listen(ctx, d.Endpoint, d.path)
	if err != nil {
		return err
	}
	defer d.own.Close()
	if d.Compare != nil {
		d.other, err = d.listen(ctx, d.Compare, d.path)
		if err != nil {
			return fmt.Errorf("to compare: %w", err)
		}
		defer d.other.Close()
	}
	d.identify()
	granted := d.subscribe(ctx)
	if !granted {
		return nil
	}
	d.watch(ctx)
	if d.own.Lost() && d.own.arrived().live == 0 {
		return errors.New("the broker closed the connection before there was an answer")
	}
	d.conclude()
	return nil
}

// compareUnsent looks for what was meant among the topics that are published.
func (d *diagnosis) compareUnsent(ctx context.Context) {
	own, err := d.listen(ctx, d.Endpoint, "")
	if err != nil {
		d.step("No topics to compare it with: %v.", err)
		d.repair()
		return
	}
	defer own.Close()
	d.own = own
	d.identify()
	d.watch(ctx)
	found, all := d.rank()
	if hasLikely(found) {
		d.suggest(d.Filter, found, all)
	} else {
		d.repair()
	}
}

func (d *diagnosis) listen(ctx context.Context, e *probe.Endpoint, path string) (*listener, error) {
	return listen(ctx, e, path, d.For/5)
}

// vet decides whether the filter may be sent, and in what form.
func (d *diagnosis) vet() {
	if err := topic.Validate(d.Filter); err != nil {
		d.unsent = true
		d.step("The filter is not valid, and is not sent: %v.", err)
		d.invalid(err)
		return
	}
	d.step("The filter is valid.")
	switch {
	case !topic.Harmless(d.path):
		d.unsent = true
		d.step("It is not sent: %v.", probe.ErrNotHarmless)
		d.doubt("it was not tried: %v. Try the filter of the topics behind it", probe.ErrNotHarmless)
	case d.path != d.Filter:
		d.step("Testing it as %s: with its prefix, the auditor would join a group or queue.", d.path)
	}
	if name, rest, named := strings.Cut(d.path, "/"); named && strings.HasPrefix(d.Filter, "$queue/") {
		d.step("If %s is the name of a queue, as from EMQX 6.1.1, try %s instead.", name, show.Shell(rest))
	}
}

// repair suggests the nearest valid filter to an invalid one.
func (d *diagnosis) repair() {
	if d.Verdict == model.Invalid {
		d.Suggestions = []string{suggest.Repair(d.Filter)}
	}
}

func (d *diagnosis) identify() {
	d.before = d.own.broker()
	support := "it does not say whether it has wildcards and shared subscriptions"
	if c := d.before.Capabilities; c != nil {
		support = fmt.Sprintf("wildcards: %s; shared subscriptions: %s", yesOrNo(c.Wildcards), yesOrNo(c.Shared))
	}
	d.step("Reached %s (%s) %s over MQTT %s; %s.", d.Endpoint, d.before.Label(), login(d.Endpoint), d.before.Protocol, support)
}

func yesOrNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

func login(e *probe.Endpoint) string {
	if e.Username == "" {
		return "with no user name"
	}
	return "as " + e.Username
}
