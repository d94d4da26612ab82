package probe

import (
	"time"

	"mqttaudit/internal/model"
)

// outages adds up the times that a link was down for one kind of reason.
type outages struct {
	count int
	total time.Duration
	until time.Time // the end of the latest, so far
}

// uptime divides a link's time into observed, lost and paused.
type uptime struct {
	up       bool
	until    time.Time     // time is accounted for up to here
	observed time.Duration // since it was last taken
	lost     outages
	paused   outages
	current  *outages // takes the time while the link is down; nil before the first
	cause    error    // of the latest loss
}

func (u *uptime) advance(now time.Time) {
	if u.up {
		u.observed += now.Sub(u.until)
	} else if u.current != nil {
		u.current.total += now.Sub(u.until)
		u.current.until = now
	}
	u.until = now
}

func (u *uptime) connected(now time.Time) {
	u.advance(now)
	u.up = true
}

// lose takes back the silence before a loss: the link died when that began.
func (u *uptime) lose(now time.Time, cause error, silence time.Duration) {
	u.advance(now)
	u.begin(&u.lost)
	u.cause = cause
	u.observed -= silence
	u.lost.total += silence
}

func (u *uptime) pause(since time.Time) {
	if since.After(u.until) {
		u.advance(since)
	}
	u.begin(&u.paused)
}

// failed records a failure to reconnect. From then on, a pause is no longer the reason.
func (u *uptime) failed(now time.Time, cause error) {
	u.advance(now)
	if u.current != &u.lost {
		u.begin(&u.lost)
	}
	u.cause = cause
}

func (u *uptime) begin(kind *outages) {
	u.up = false
	u.current = kind
	kind.count++
}

// offline is why the link is down, or nil.
func (u *uptime) offline() error {
	switch {
	case u.up:
		return nil
	case u.current == &u.paused:
		return errPaused
	}
	return u.cause
}

// gaps names a link's outages, which affect some facts.
func (u *uptime) gaps(source string, affects model.Facts) (gaps []model.Gap) {
	add := func(o *outages, code model.GapCode) {
		g := model.Gap{Source: source, Subject: source, Code: code, Affects: affects, Count: o.count, Seconds: o.total.Seconds()}
		if u.up || u.current != o {
			g.Over, g.Ended = true, o.until
		}
		if code == model.Disconnected {
			g.Cause = u.cause.Error()
		}
		gaps = append(gaps, g)
	}
	if u.lost.count > 0 {
		add(&u.lost, model.Disconnected)
	}
	if u.paused.count > 0 {
		add(&u.paused, model.Paused)
	}
	return gaps
}
