package probe

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/wire"
)

const (
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// steadyAfter is how long a connection must last before the back-off starts
	// afresh, or a broker that accepts and drops would be hammered.
	steadyAfter = 30 * time.Second
)

// link is a set of connections that stand and fall together, and its record of
// the time that they were up.
type link struct {
	probe  *Probe
	name   string
	setUp  func(context.Context, *link) error
	onLoss func()
	ids    []string // reused, so that a new connection replaces a half-open one

	mu       sync.Mutex
	conns    []*Conn
	up       bool
	mark     time.Time // time is accounted for up to here
	observed time.Duration
	lost     time.Duration
	losses   int
	cause    string
}

// open adds a connection.
func (l *link) open(ctx context.Context, r Receiver) (*Conn, error) {
	n := len(l.current())
	if n == len(l.ids) {
		l.ids = append(l.ids, l.probe.Endpoint.NewID())
	}
	c, err := l.probe.open(ctx, l.ids[n], r)
	if err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.conns = append(l.conns, c)
	}
	return c, err
}

func (l *link) current() []*Conn {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.conns
}

// first reports whether the link has never been lost.
func (l *link) first() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.losses == 0
}

func (l *link) close() {
	conns := l.current()
	l.mu.Lock()
	l.conns = nil
	l.mu.Unlock()
	var wg sync.WaitGroup
	for _, c := range conns {
		wg.Go(func() { l.probe.shut(c) })
	}
	wg.Wait()
	if l.onLoss != nil {
		l.onLoss()
	}
}

func (l *link) connect(ctx context.Context) error {
	for {
		err := l.setUp(ctx, l)
		if err == nil {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.advance(time.Now())
			l.up = true
			l.report()
			return nil
		}
		l.close()
		if !errors.Is(err, errStartOver) {
			return err
		}
	}
}

func (l *link) alive(ctx context.Context) bool {
	return !slices.ContainsFunc(l.current(), func(c *Conn) bool { return !c.Ping(ctx) })
}

// keep reconnects until the context ends.
func (l *link) keep(ctx context.Context) {
	defer l.close()
	backoff := firstBackoff
	for {
		began := time.Now()
		if l.wait(ctx); ctx.Err() != nil {
			return
		}
		takenOver := l.lose()
		l.close()
		if takenOver { // reconnecting would throw the other client off in turn
			return
		}
		if time.Since(began) > steadyAfter {
			backoff = firstBackoff
			l.probe.askAgain()
		}
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(backoff + rand.N(backoff/4)):
			}
			backoff = min(2*backoff, maxBackoff)
			err := l.connect(ctx)
			if err == nil || ctx.Err() != nil {
				break
			}
			l.mu.Lock()
			l.cause = err.Error()
			l.mu.Unlock()
		}
	}
}

// wait returns when a connection or the context has ended.
func (l *link) wait(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, c := range l.current() {
		go func() {
			select {
			case <-c.Done():
				cancel()
			case <-ctx.Done():
			}
		}()
	}
	<-ctx.Done()
}

// lose records that the link is down, and reports whether another client took its ID.
func (l *link) lose() (takenOver bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.up {
		return false
	}
	l.advance(time.Now())
	l.up, l.cause = false, "the connection was closed"
	l.losses++
	var silence time.Duration
	for _, c := range l.conns {
		silence = max(silence, c.tap.silence())
		if c.tap.garbled.Load() {
			l.cause = "the broker sent a malformed packet"
		}
		if code := wire.Code(c.tap.goodbye.Load()); code != 0 {
			l.cause, takenOver = "the broker disconnected with "+code.String(), code == wire.TakenOver
		}
		_ = c.tap.Close()
	}
	if silence > pingEvery+time.Second { // it died when it fell silent
		l.observed, l.lost, l.cause = l.observed-silence, l.lost+silence, errSilent.Error()
	}
	l.report()
	return takenOver
}

func (l *link) advance(now time.Time) {
	if l.up {
		l.observed += now.Sub(l.mark)
	} else if l.losses > 0 {
		l.lost += now.Sub(l.mark)
	}
	l.mark = now
}

// account returns the time up since the last call.
func (l *link) account(now time.Time) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.advance(now)
	l.report()
	observed := l.observed
	l.observed = 0
	return observed
}

func (l *link) report() {
	if l.losses == 0 {
		return
	}
	l.probe.State.Gap(model.Gap{
		Kind: model.GapDisconnected, Source: l.name, Seconds: l.lost.Seconds(),
		Detail: fmt.Sprintf("disconnected %s, for %s s in all (%s)", show.Plural(l.losses, "time"), show.Number(l.lost.Seconds()), l.cause),
	})
	if l == l.probe.data {
		l.probe.State.Broker(func(b *model.Broker) {
			if b.Offline = l.cause; l.up {
				b.Offline = ""
			}
		})
	}
}
