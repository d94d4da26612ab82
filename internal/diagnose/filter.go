// Package diagnose finds out why a filter receives nothing.
package diagnose

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/grant"
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/topic/suggest"
	"mqttaudit/internal/wire"
	"mqttaudit/probe"
	"mqttaudit/sysreader"
)

const (
	pollEvery = 50 * time.Millisecond
	// Silence proves little, so even a sure correction waits this long for the filter's own messages.
	confirmTime = 2500 * time.Millisecond
	// neighbourTime is how long a working + waits for topics that fall out of it.
	neighbourTime = 1500 * time.Millisecond
	// headStart is how long a second login may be ahead by chance.
	headStart = 700 * time.Millisecond
	// maxAttempts ends a diagnosis on a machine that keeps stalling.
	maxAttempts = 5
)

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
	hinted bool // the likely answer has been given
	own    *listener
	other  *listener
	before model.Broker // its retained counts
	views  []*view      // the widest last
}

// Filter tests a filter against a broker. It fails only if it cannot connect.
func Filter(ctx context.Context, o Options) (*model.Diagnosis, error) {
	for range maxAttempts {
		before := probe.Pauses()
		d, err := attempt(ctx, o)
		if probe.Pauses() == before || err == nil && d.Verdict == model.Receives {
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
	d := &diagnosis{notes: notes{model.NewDiagnosis(), o.Progress}, Options: o, path: topic.Path(o.Filter), began: time.Now()}
	d.Diagnosis.Filter = o.Filter
	ctx, cancel := context.WithTimeout(ctx, o.For-min(o.For/20, 200*time.Millisecond))
	defer cancel()
	d.vet()
	tested := d.path
	if d.unsent {
		tested = ""
	}

	var err error
	if d.own, err = listen(ctx, o.Endpoint, tested, o.For/5); err != nil && d.unsent {
		d.step("No topics to compare it with: %v.", err)
		d.repair()
		return d.Diagnosis, nil
	} else if err != nil {
		return nil, err
	}
	defer d.own.Close()
	if o.Compare != nil && !d.unsent {
		if d.other, err = listen(ctx, o.Compare, tested, o.For/5); err != nil {
			return nil, fmt.Errorf("to compare: %w", err)
		}
		defer d.other.Close()
	}
	if d.identify(); !d.unsent && !d.granted(ctx) {
		return d.Diagnosis, nil
	}
	d.watch(ctx)
	if d.own.Lost() && d.own.arrived().live == 0 && !d.unsent {
		return nil, errors.New("the broker closed the connection before there was an answer")
	}
	d.conclude()
	return d.Diagnosis, nil
}

// vet decides whether the filter may be sent, and in what form.
func (d *diagnosis) vet() {
	if err := topic.Validate(d.Filter); err != nil {
		d.unsent = true
		d.Verdict = model.Invalid
		d.step("The filter is not valid, and is not sent: %v.", err)
		d.cause("invalid-filter", "%v", err)
		return
	}
	d.step("The filter is valid.")
	switch {
	case !topic.Harmless(d.path):
		d.unsent = true
		d.Verdict = model.Unseen
		d.step("It is not sent: %v.", probe.ErrNotHarmless)
		d.cause("unseen", "it was not tried: %v. Try the filter of the topics behind it", probe.ErrNotHarmless)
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
		has := map[bool]string{true: "yes", false: "no"}
		support = fmt.Sprintf("wildcards: %s; shared subscriptions: %s", has[c.Wildcards], has[c.Shared])
	}
	d.step("Reached %s (%s) %s over MQTT %s; %s.", d.Endpoint, d.before.Label(), login(d.Endpoint), d.before.Protocol, support)
}

func login(e *probe.Endpoint) string {
	if e.Username == "" {
		return "with no user name"
	}
	return "as " + e.Username
}

// granted subscribes to the filter, and concludes if the broker will not have it.
func (d *diagnosis) granted(ctx context.Context) bool {
	d.Verdict = model.Refused
	caps := d.before.Capabilities
	if group, _ := topic.Split(d.Filter); group != "" && (caps != nil && !caps.Shared || sysreader.IgnoresShare(d.before.Product)) {
		d.cause("unsupported", "this broker has no shared subscriptions (Shared Subscription Available is 0, or it is known not to); some grant $share/… and deliver nothing")
		d.Suggestions = []string{d.path}
		return false
	}
	if prefix, _, _ := strings.Cut(d.Filter, "/"); d.path != d.Filter && prefix != "$share" && sysreader.LacksQueuePrefix(d.before.Product) {
		d.Verdict, d.Suggestions = model.Silent, []string{d.path}
		if group, _ := topic.Split(d.Filter); group != "" {
			d.Suggestions = []string{"$share/group/" + d.path}
		}
		d.cause("unsupported", "%s is another broker's prefix; %s takes it for an ordinary level, which nothing is published to", prefix, d.before.Product)
		return false
	}
	code, err := d.own.Subscribe(ctx, d.path)
	if err != nil {
		d.step("There is no SUBACK: %v.", err)
		d.cause("no-suback", "%v; some brokers refuse a filter that way. %s", err, d.access())
		return false
	}
	d.step("The SUBACK says %v.", code)
	switch {
	case code.Granted():
		if d.other != nil {
			outcome := "no SUBACK"
			if code, err := d.other.Subscribe(ctx, d.path); err == nil {
				outcome = code.String()
			}
			d.step("Comparing with %s %s: %s.", d.Compare, login(d.Compare), outcome)
		}
		return true
	case code == wire.WildcardsUnsupported || code == wire.SharedUnsupported:
		d.cause("unsupported", "%v (Wildcard or Shared Subscription Available is 0); subscribe to exact topics, or enable them on the broker", code)
	case code == wire.InvalidFilter:
		d.cause("invalid-filter", "%v: it breaks a limit of this broker's own, such as on levels or length", code)
	case code == wire.NotAuthorized || code == wire.Unspecified:
		d.cause("not-authorized", "%v: the filter is refused, not idle, though many libraries report success. %s", code, d.access())
	default:
		d.cause("refused", "%v", code)
	}
	return false
}

func (d *diagnosis) access() string {
	return grant.Advice(d.before.Advice.Access, grant.Request{Login: d.Endpoint.Username, Filter: d.Filter})
}

// parents lists the branches above a path, the nearest first.
func parents(path string) (wider []string) {
	levels := strings.Split(topic.Path(suggest.Repair(path)), "/")
	fixed := slices.IndexFunc(levels, topic.HasWildcard)
	if fixed < 0 {
		fixed = len(levels) - 1
	} else if levels[fixed] == "#" {
		fixed--
	}
	for n := fixed; n > 0; n-- {
		if branch := strings.Join(levels[:n], "/") + "/#"; topic.Harmless(branch) && !strings.HasPrefix(branch, "$SYS/") && (n > fixed-4 || n == 1) {
			wider = append(wider, branch)
		}
	}
	return append(wider, "#")
}

// watch listens to the filter alone, then to its parent branch too, then as
// widely as the broker allows, until the answer is clear or time is up.
func (d *diagnosis) watch(ctx context.Context) {
	stage := min(d.For/10, time.Second)
	d.views = []*view{d.own.view}
	if d.await(ctx, stage/4) {
		return
	}
	wider := parents(d.path)
	if len(wider) > 1 && d.widen(ctx, wider[0]) {
		if d.await(ctx, stage) {
			return
		}
		if found := d.nearest(); d.own.arrived().live > 0 || len(found) > 0 && found[0].Certain() {
			d.await(ctx, d.For)
			return
		}
	}
	for _, path := range slices.Backward(wider) {
		if ctx.Err() != nil || d.widen(ctx, path) {
			break
		}
	}
	d.await(ctx, d.For)
}

func (d *diagnosis) widen(ctx context.Context, path string) bool {
	if last := d.views[len(d.views)-1]; last.path != "" {
		last.collect()
	}
	ok := d.own.widen(ctx, path)
	if ok {
		d.views = append(d.views, d.own.view)
		d.step("Listening to %s too, to see what is published nearby.", path)
	} else {
		d.step("This login may not listen to %s.", path)
	}
	return ok
}

// await reports whether the answer became clear within a time.
func (d *diagnosis) await(ctx context.Context, limit time.Duration) bool {
	var rankAt time.Time
	var took time.Duration
	for end := time.Now().Add(limit); time.Now().Before(end); {
		got, waited := d.own.arrived(), time.Since(d.began)
		deadline, _ := ctx.Deadline()
		switch {
		case ctx.Err() != nil || d.own.Lost() || time.Until(deadline) < 3*took: // leave time for the last ranking
			return true
		case got.live > 0:
			if !strings.Contains(d.path, "+") || time.Since(got.at) > neighbourTime {
				return true
			}
		case d.other != nil:
			if theirs := d.other.arrived(); theirs.live > 0 && time.Since(theirs.at) > headStart {
				return true
			}
		case d.unsent && waited > confirmTime:
			return true
		case waited > confirmTime && got.retained == 0 && time.Now().After(rankAt):
			began := time.Now()
			switch found := d.nearest(); {
			case len(found) > 0 && found[0].Unmistakable():
				return true
			case len(found) > 0 && !found[0].Doubtful() && !d.hinted:
				d.hinted = true
				d.step("So far %s would have received, and the filter has not. Waiting on, in case its publisher is slow; Ctrl-C concludes.", found[0].Path)
			}
			took = time.Since(began)
			rankAt = time.Now().Add(max(10*pollEvery, 3*took))
		}
		time.Sleep(pollEvery)
	}
	return false
}

// nearest ranks the widest view, or else a narrower one that heard a slow topic.
func (d *diagnosis) nearest() []suggest.Correction {
	found, _ := d.rank()
	return found
}

func (d *diagnosis) rank() ([]suggest.Correction, Topics) {
	widest := d.views[len(d.views)-1]
	widest.collect()
	d.views[0].collect()
	for _, v := range slices.Backward(d.views) {
		if found := suggest.Nearest(d.path, v.topics().names); len(found) > 0 {
			return found, v.topics()
		}
	}
	return nil, widest.topics()
}
