package sockets

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/netip"
	"strconv"
	"sync/atomic"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

const (
	// Readings are readEvery apart for the first briskFor, and while topics are inferred from them. Otherwise they
	// are idleEvery apart: the kernel walks its whole table for each, which is most of what an idle audit costs.
	readEvery, idleEvery = 250 * time.Millisecond, time.Second
	briskFor             = time.Minute
	// After a reading the source rests restRatio times its CPU time, which keeps it under 5% of a core, garbage collection included.
	restRatio = 28

	maxListeners   = 256
	maxConnections = 200_000
)

// Options says whose connections are read, and where the evidence goes.
type Options struct {
	Place
	Store *evidence.Store
	// Remembered is what earlier runs knew, by model.Socket's Connection.
	Remembered map[string]model.Remembered
}

// Source follows the counters of a broker's connections. Its gaps affect no fact, as no list rests on it.
type Source struct {
	Options
	evidence    *evidence.Source
	attributor  atomic.Pointer[Attributor]
	inRound     atomic.Bool
	openCounter func(pid int) (counter, error)
	counter     counter // nil if it could not be opened

	readings uint64
	cost     time.Duration // of the last one, in CPU time
	earlier  [2]time.Time  // the last but one, and the last
	open     map[uint64]*tracked
	byPeer   map[netip.AddrPort]*tracked
	sockets  []evidence.Socket // reused
}

// New returns a source that has read nothing yet.
func New(o Options) *Source {
	return &Source{
		Options: o, evidence: o.Store.Source("sockets", evidence.File), openCounter: openCounter,
		open: map[uint64]*tracked{}, byPeer: map[netip.AddrPort]*tracked{},
	}
}

// Evidence is where an Attributor states what it infers.
func (s *Source) Evidence() *evidence.Source { return s.evidence }

// SetAttributor has each reading from now on passed to a. It is safe at any time.
func (s *Source) SetAttributor(a Attributor) { s.attributor.Store(&a) }

// Load takes the first reading.
func (s *Source) Load(context.Context) (err error) {
	if n := len(s.Listeners); n == 0 || n > maxListeners {
		err = fmt.Errorf("the broker has %d TCP listeners, and 1 to %d can be read", n, maxListeners)
	} else if s.counter, err = s.openCounter(s.PID); err == nil {
		err = s.timedRead(time.Now())
	}
	if err != nil {
		s.Close()
		return s.fail(err)
	}
	s.recall()
	return nil
}

// recall states what is remembered of the connections that are still open.
func (s *Source) recall() {
	memory := s.Store.Source(model.HistorySource, evidence.File)
	for _, t := range s.open {
		if was, ok := s.Remembered[t.identity]; ok {
			memory.Recall(t.Name, was)
		}
	}
}

// fail records why there is no reading.
func (s *Source) fail(err error) error {
	s.evidence.LoseSockets()
	if errors.Is(err, fs.ErrPermission) {
		const subject = "the sockets in the broker's network namespace"
		s.evidence.Gap(model.Gap{Code: model.NeedsRoot, Subject: subject})
		return errors.New("only root can read " + subject)
	}
	err = fmt.Errorf("cannot read the broker's sockets: %w", err)
	s.evidence.Gap(model.Gap{Code: model.SourceFailed, Subject: "sockets", Cause: err.Error()})
	return err
}

// Follow takes readings until the context ends, and then one more.
func (s *Source) Follow(ctx context.Context) {
	for began := time.Now(); s.counter != nil && ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-time.After(s.pause(time.Since(began))):
		}
		at := time.Now()
		if err := s.timedRead(at); err != nil {
			_ = s.fail(err)
			continue
		}
		s.evidence.Withdraw(model.SourceFailed, "sockets")
		if a := s.attributor.Load(); a != nil {
			(*a).Attribute(s.reading(at))
		}
	}
}

// pause is the time until the next reading.
func (s *Source) pause(age time.Duration) time.Duration {
	every := idleEvery
	if age < briskFor || s.inRound.Load() {
		every = readEvery
	}
	return max(every-s.cost, restRatio*s.cost)
}

// Close releases the kernel's socket. Follow must have returned.
func (s *Source) Close() {
	if s.counter != nil {
		_ = s.counter.Close()
		s.counter = nil
	}
}

func (s *Source) timedRead(now time.Time) (err error) {
	s.cost = cpuTimeOf(func() { err = s.read(now) })
	return err
}

// read takes a reading, and states it.
func (s *Source) read(now time.Time) error {
	s.readings++
	if err := s.counter.read(s.Listeners, func(c Connection) { s.track(c, now) }); err != nil {
		return err
	}
	s.earlier = [2]time.Time{s.earlier[1], now}
	s.forgetClosed()
	s.markOwn(now)
	s.state(now)
	return nil
}

func (s *Source) track(c Connection, now time.Time) {
	t := s.open[c.Cookie]
	if t == nil {
		if len(s.open) >= maxConnections {
			s.evidence.Gap(model.Gap{Code: model.LimitReached, Cause: show.Count(maxConnections) + " connections"})
			return
		}
		t = s.add(c, now)
	}
	t.reading = s.readings
	t.update(c, now)
}

func (s *Source) add(c Connection, now time.Time) *tracked {
	t := &tracked{Connection: c, first: now, old: s.readings == 1, openedAfter: s.earlier[0]} // the last reading may have skipped it
	t.Name = c.Peer.String()
	if scope := s.counter.scope(); scope != "" {
		t.identity = scope + " " + strconv.FormatUint(c.Cookie, 10) + " " + t.Name
	}
	switch other := s.byPeer[c.Peer]; {
	case other == nil:
	case other.Listener == c.Listener: // it has closed, and its port is in use again
		delete(s.open, other.Cookie)
	default: // one port can connect to two listeners, and a log does not say which client is which
		other.Name = fmt.Sprintf("%s to port %d", c.Peer, other.Listener.Port)
		t.Name = fmt.Sprintf("%s to port %d", c.Peer, c.Listener.Port)
	}
	s.open[c.Cookie], s.byPeer[c.Peer] = t, t
	return t
}

// forgetClosed waits for a second reading without a connection, as one can skip it.
func (s *Source) forgetClosed() {
	for cookie, t := range s.open {
		if s.readings-t.reading < 2 {
			continue
		}
		delete(s.open, cookie)
		if s.byPeer[t.Peer] == t {
			delete(s.byPeer, t.Peer)
		}
	}
}

// others yields the connections that have settled, and are not the auditor's.
func (s *Source) others(now time.Time) iter.Seq[*tracked] {
	return func(yield func(*tracked) bool) {
		for _, t := range s.open {
			if !t.own && t.settled(now) && !yield(t) {
				return
			}
		}
	}
}

func (s *Source) state(now time.Time) {
	var site siteRate
	for t := range s.others(now) {
		if f, ok := t.flow(now); ok {
			site.add(f)
		}
	}
	s.sockets = s.sockets[:0]
	for t := range s.others(now) {
		s.sockets = append(s.sockets, t.socket(now, site))
	}
	s.evidence.ReadSockets(now, s.sockets)
}

func (s *Source) reading(at time.Time) Reading {
	r := Reading{At: at, Connections: make([]Connection, 0, len(s.open))}
	for t := range s.others(at) {
		if t.reading == s.readings {
			r.Connections = append(r.Connections, t.Connection)
		}
	}
	return r
}
