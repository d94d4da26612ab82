package diagnose

import (
	"context"
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/topic"
	"mqttaudit/internal/topic/suggest"
)

const (
	pollEvery = 50 * time.Millisecond
	// Silence proves little, so even a sure correction waits this long for the filter's own messages.
	confirmTime = 2500 * time.Millisecond
	// neighbourTime is how long a working + waits for topics that fall out of it.
	neighbourTime = 1500 * time.Millisecond
	// headStart is how long a second login may be ahead by chance.
	headStart = 700 * time.Millisecond
	// nearParents is how many branches above a filter are tried, besides its first level and #.
	nearParents = 4
)

// parents lists the branches above a path that the auditor may listen to, the nearest first.
func parents(path string) (wider []string) {
	levels := strings.Split(topic.Path(suggest.Repair(path)), "/")
	fixed := slices.IndexFunc(levels, topic.HasWildcard)
	if fixed < 0 {
		fixed = len(levels) - 1
	} else if levels[fixed] == "#" {
		fixed--
	}
	for n := fixed; n > 0; n-- {
		if n > 1 && n <= fixed-nearParents {
			continue
		}
		branch := strings.Join(levels[:n], "/") + "/#"
		if topic.Harmless(branch) && !strings.HasPrefix(branch, "$SYS/") { // $SYS/# is held already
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
	if len(wider) > 1 {
		d.widen(ctx, wider[0])
	}
	if len(d.views) > 1 {
		if d.await(ctx, stage) {
			return
		}
		if d.parentSuffices() {
			d.await(ctx, d.For)
			return
		}
	}
	for _, path := range slices.Backward(wider) {
		if ctx.Err() != nil {
			break
		}
		granted := d.widen(ctx, path)
		if granted {
			break
		}
	}
	d.await(ctx, d.For)
}

// parentSuffices reports whether the broker can be spared a subscription to #.
func (d *diagnosis) parentSuffices() bool {
	found, _ := d.rank()
	return d.own.arrived().live > 0 || len(found) > 0 && found[0].Certain()
}

func (d *diagnosis) widest() *view { return d.views[len(d.views)-1] }

func (d *diagnosis) widen(ctx context.Context, path string) (granted bool) {
	if d.widest().path != "" {
		d.widest().collect()
	}
	granted = d.own.widen(ctx, path)
	if !granted {
		d.step("This login may not listen to %s.", path)
		return false
	}
	d.views = append(d.views, d.own.view)
	d.step("Listening to %s too, to see what is published nearby.", path)
	return true
}

// await reports whether listening came to its end within a time.
func (d *diagnosis) await(ctx context.Context, limit time.Duration) bool {
	end := time.Now().Add(limit)
	for time.Now().Before(end) {
		if d.mustEnd(ctx) || d.answered() {
			return true
		}
		time.Sleep(pollEvery)
	}
	return false
}

// mustEnd leaves time for the last ranking.
func (d *diagnosis) mustEnd(ctx context.Context) bool {
	deadline, _ := ctx.Deadline()
	return ctx.Err() != nil || d.own.Lost() || time.Until(deadline) < 3*d.rankTook
}

// answered reports whether listening for longer could not change the answer.
func (d *diagnosis) answered() bool {
	got := d.own.arrived()
	switch {
	case got.live > 0:
		return !strings.Contains(d.path, "+") || time.Since(got.at) > neighbourTime
	case d.other != nil:
		theirs := d.other.arrived()
		return theirs.live > 0 && time.Since(theirs.at) > headStart
	case time.Since(d.began) <= confirmTime:
		return false
	case d.unsent:
		return true
	case got.retained > 0 || time.Now().Before(d.rankDue):
		return false
	}
	return d.lookForTypo()
}

// lookForTypo reports whether there is an unmistakable one. On a large site that
// is slow, so it rests in proportion.
func (d *diagnosis) lookForTypo() bool {
	began := time.Now()
	found, _ := d.rank()
	d.rankTook = time.Since(began)
	d.rankDue = time.Now().Add(max(10*pollEvery, 3*d.rankTook))
	if len(found) > 0 && found[0].Unmistakable() {
		return true
	}
	if hasLikely(found) && !d.hinted {
		d.hinted = true
		d.step("So far %s would have received, and the filter has not. Waiting on, in case its publisher is slow; Ctrl-C concludes.", found[0].Path)
	}
	return false
}

// rank finds corrections in the widest view, or else in a narrower one that heard a slow topic.
func (d *diagnosis) rank() ([]suggest.Correction, Topics) {
	d.widest().collect()
	d.views[0].collect()
	for _, v := range slices.Backward(d.views) {
		all := v.topics()
		if found := suggest.Nearest(d.path, all.names); len(found) > 0 {
			return found, all
		}
	}
	return nil, d.widest().topics()
}
