package diagnose

import (
	"context"
	"strings"
	"sync"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/wire"
	"mqttaudit/probe"
	"mqttaudit/rates"
	"mqttaudit/sysreader"
)

// listener is one login's connection. It holds the filter, $SYS and one wider
// filter together, as some logins may have only one connection.
type listener struct {
	endpoint *probe.Endpoint
	path     string // the filter under test
	conn     *probe.Conn
	held     []string
	state    *model.State
	sys      *sysreader.Sys

	mu       sync.Mutex
	arrivals arrivals
	widened  bool  // since the filter's own retained messages came
	view     *view // takes what the wider filter brings
}

// arrivals is what the filter under test received.
type arrivals struct {
	live, retained int
	topic          string // of the first live message, or else a retained one
	at             time.Time
}

func listen(ctx context.Context, e *probe.Endpoint, path string) (*listener, error) {
	l := &listener{endpoint: e, path: path, state: model.NewState(), view: newView("")}
	l.sys = sysreader.NewSys(l.state)
	return l, l.connect(ctx)
}

func (l *listener) connect(ctx context.Context) error {
	conn, err := l.endpoint.Connect(ctx, l.endpoint.NewID(), probe.Receiver{Publishes: l.publishes})
	if err == nil {
		l.conn = conn
	}
	return err
}

func (l *listener) publishes(batch []wire.Publish) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range batch {
		p, name := batch[i:i+1], batch[i].Name()
		if strings.HasPrefix(name, "$SYS/") {
			l.sys.Message(&p[0])
		}
		// Each wider filter brings the retained messages again.
		if l.path != "" && topic.Match(l.path, name) && (!p[0].Retain || !l.widened) {
			l.arrivals.note(&p[0])
		}
		if p[0].Retain {
			l.view.retained.Counter.Add(p, false)
		} else {
			l.view.live.Counter.Add(p, false)
		}
	}
}

func (a *arrivals) note(p *wire.Publish) {
	if a.live == 0 && (!p.Retain || a.retained == 0) {
		a.topic, a.at = string(p.Topic), time.Now()
	}
	if p.Retain {
		a.retained++
	} else {
		a.live++
	}
}

func (l *listener) arrived() arrivals {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.arrivals
}

// subscribe comes back if the broker hangs up over a filter, as RabbitMQ does.
func (l *listener) subscribe(ctx context.Context, path string) (wire.Code, error) {
	code, err := l.conn.Subscribe(ctx, probe.Request{Path: path, Retained: true})
	if err == nil && code.Granted() {
		l.held = append(l.held, path)
	} else if ctx.Err() == nil && !l.conn.Ping(ctx) && l.connect(ctx) == nil {
		for _, path := range l.held {
			_, _ = l.conn.Subscribe(ctx, probe.Request{Path: path})
		}
	}
	return code, err
}

// widen moves on to a wider filter and a fresh view, and reports whether it was granted.
func (l *listener) widen(ctx context.Context, path string) (*view, bool) {
	v := newView(path)
	l.mu.Lock()
	old := l.view
	l.view, l.widened = v, l.arrivals.retained > 0
	l.mu.Unlock()
	if old.path != "" && old.path != l.path { // or every message would come twice
		l.conn.Unsubscribe(ctx, old.path)
		l.held = l.held[:len(l.held)-1]
	}
	v.began = time.Now()
	if code, err := l.subscribe(ctx, path); err == nil && code.Granted() {
		return v, true
	}
	v.path = ""
	return v, false
}

func (l *listener) lost() bool {
	select {
	case <-l.conn.Done():
		return true
	default:
		return false
	}
}

func (l *listener) broker() model.Broker { return l.state.Snapshot(time.Now(), time.Now()).Broker }

// view is the topics that one wider filter showed.
type view struct {
	path           string
	live, retained *rates.Meter
	began          time.Time
}

func newView(path string) *view {
	return &view{path, rates.NewMeter(rates.DefaultMaxTopics), rates.NewMeter(rates.DefaultMaxTopics), time.Now()}
}

// collect brings the meters up to date.
func (v *view) collect() {
	now := time.Now()
	v.live.Tick(now, now.Sub(v.began))
	v.retained.Tick(now, now.Sub(v.began))
	v.began = now
}

func (v *view) topics(yield func(rates.Topic) bool) { Union(v.live, v.retained)(yield) }
