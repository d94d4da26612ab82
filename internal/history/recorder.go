package history

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/review"
	"mqttaudit/internal/sqlite"
)

// DefaultRetention covers a year, and the same month again.
const DefaultRetention = 400 * 24 * time.Hour

// Options says whose history is kept, and for how long.
type Options struct {
	Broker    string // from review.BrokerName
	Retention time.Duration
	// Now is the clock, which keeps evidence with a wrong date from expiring everything.
	Now func() time.Time
}

// Recorder adds one run to a history. It holds only what is in force and what
// is not yet written. It is safe for concurrent use.
type Recorder struct {
	Options
	path string
	// nextFlush belongs to the one goroutine that calls Keep.
	nextFlush time.Time

	mu sync.Mutex
	db *sql.DB // nil while the disk has been too full to open the file
	// Times are Unix milliseconds, as in the file.
	first     int64
	complete  int64 // the last look that had every subscription in sight
	latest    *model.Result
	unsaved   bool
	lookupErr error // of the last fetch
	pruned    int64
	subs      map[key]*subscription
	clients   map[string]*client
	findings  map[findingKey]*finding
	hours     []*hour
	counts    map[key]count // of each wildcard, at the latest look
}

type key struct{ client, filter string }

type findingKey struct {
	rule string
	key
}

type seen struct{ first, last int64 }

func (s *seen) at(now int64) { s.first, s.last = cmp.Or(s.first, now), now }

// subscription has a zero last if history knows nothing of it.
type subscription struct {
	seen
	since           int64
	exact, inferred bool
	qos             *int
	unsaved         bool
}

type client struct {
	seen
	address, role string
}

type finding struct {
	seen
	severity, message string
}

// Open checks a history, or makes a new one. A full disk is no failure here: the
// run goes on, and each Flush tries again.
func Open(path string, o Options) (*Recorder, error) {
	db, err := create(path)
	if err != nil && !sqlite.IsFull(err) && !sqlite.IsWriteFailure(err) {
		return nil, fmt.Errorf("cannot keep history in %s: %w", path, err)
	}
	o.Retention = cmp.Or(o.Retention, DefaultRetention)
	if o.Now == nil {
		o.Now = time.Now
	}
	return &Recorder{
		Options:  o,
		path:     path,
		db:       db,
		subs:     map[key]*subscription{},
		clients:  map[string]*client{},
		findings: map[findingKey]*finding{},
	}, nil
}

// Close writes what is left.
func (r *Recorder) Close() error {
	err := r.Flush()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.db == nil {
		return err
	}
	return errors.Join(err, r.db.Close())
}

// Recall makes each subscription as old as history knows it to be.
func (r *Recorder) Recall(s *model.Snapshot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fetch(s)
	for i := range s.Subscriptions {
		sub := &s.Subscriptions[i]
		if known := r.subs[key{sub.Client, sub.Filter}]; known != nil && r.lasts(known) && known.since < sub.Since.UnixMilli() {
			sub.Since, sub.SinceExact = time.UnixMilli(known.since), known.exact
		}
	}
}

// lasts reports whether a subscription is known, and was never proved gone.
func (r *Recorder) lasts(s *subscription) bool { return s.last != 0 && s.last >= r.complete }

// fetch looks up the subscriptions that are not in memory. If it cannot, they
// are left out for now, so that a stored age is never overwritten unread.
func (r *Recorder) fetch(s *model.Snapshot) {
	var missing []key
	for i := range s.Subscriptions {
		sub := &s.Subscriptions[i]
		k := key{sub.Client, sub.Filter}
		if !sub.Self && r.subs[k] == nil {
			missing = append(missing, k)
		}
	}
	r.lookupErr = nil
	if len(missing) == 0 {
		return
	}
	if r.db != nil {
		r.lookupErr = r.lookUp(r.db, missing)
		return
	}
	// A full disk can still be read.
	r.lookupErr = view(r.path, func(tx *sql.Tx) error { return r.lookUp(tx, missing) })
	if errors.Is(r.lookupErr, errEmpty) {
		r.lookupErr = nil
		for _, k := range missing {
			r.subs[k] = new(subscription)
		}
	}
}

// preparer is a database or a transaction.
type preparer interface {
	Prepare(query string) (*sql.Stmt, error)
}

func (r *Recorder) lookUp(db preparer, keys []key) error {
	query, err := db.Prepare(`SELECT since, since_exact, appeared, last_seen FROM subscriptions
		WHERE broker = (SELECT id FROM brokers WHERE name = ?) AND client = ? AND filter = ? AND gone IS NULL`)
	if err != nil {
		return err
	}
	defer query.Close()
	for _, k := range keys {
		known := new(subscription)
		err := query.QueryRow(r.Broker, k.client, k.filter).Scan(&known.since, &known.exact, &known.first, &known.last)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		r.subs[k] = known
	}
	return nil
}

// Observe takes in a result of the run, which must be no older than the last.
// With peaks nil, only a peak that is the run's highest so far is noticed.
func (r *Recorder) Observe(result *model.Result, peaks Peaks) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := result.End.UnixMilli()
	r.fetch(&result.Snapshot)
	for i := range result.Subscriptions {
		sub := &result.Subscriptions[i]
		s := r.subs[key{sub.Client, sub.Filter}]
		if s == nil || sub.Self {
			continue
		}
		since := cmp.Or(sub.Since, result.End).UnixMilli()
		if !r.lasts(s) {
			*s = subscription{since: since, exact: sub.SinceExact}
		} else if since < s.since {
			s.since, s.exact = since, sub.SinceExact
		}
		s.at(now)
		s.qos, s.inferred, s.unsaved = sub.QoS, sub.Inferred, true
	}
	for i := range result.Clients {
		if c := &result.Clients[i]; !c.Self {
			kept := entry(r.clients, c.Name())
			kept.at(now)
			kept.address, kept.role = c.Address, c.Role
		}
	}
	for _, f := range result.Findings {
		if c := result.Client(f.Client); c != nil && c.Self { // its ID differs in every run
			f.Client = ""
		}
		kept := entry(r.findings, findingKey{f.Rule, key{f.Client, f.Filter}})
		kept.at(now)
		kept.severity, kept.message = f.Severity.String(), f.Message
	}
	r.count(result, peaks)
	if review.SeesAll(result) && r.lookupErr == nil {
		r.complete = now
	}
	r.first, r.latest, r.unsaved = cmp.Or(r.first, now), result, true
}

func entry[K comparable, V any](m map[K]*V, k K) *V {
	if m[k] == nil {
		m[k] = new(V)
	}
	return m[k]
}
