package history

import (
	"database/sql"
	"maps"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/review"
	"mqttaudit/rates"
	"mqttaudit/rules"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
)

var monday = time.Date(2030, 1, 7, 6, 0, 0, 0, time.UTC)

// plant is a simulated broker, on its own clock.
type plant struct {
	t         testing.TB
	path      string
	broker    string
	retention time.Duration
	policy    *policy.Policy
	now       time.Time
	// draws is each subscription in sight, and its rate.
	draws           map[key]float64
	partial, broken bool

	recorder *Recorder
	start    time.Time
	totals   rates.Totals
	counted  map[key]float64
}

func newPlant(t testing.TB) *plant {
	return &plant{t: t, path: filepath.Join(t.TempDir(), "history.db"), broker: "plant:1883", policy: policy.New(), now: monday, draws: map[key]float64{}}
}

func (p *plant) setPolicy(text string) {
	var err error
	p.policy, err = policy.Parse([]byte(text), rules.IDs())
	require.NoError(p.t, err)
	p.policy.File = "mqttaudit.yaml"
}

func (p *plant) open() {
	var err error
	p.recorder, err = Open(p.path, Options{Broker: p.broker, Retention: p.retention, Now: func() time.Time { return p.now }})
	require.NoError(p.t, err)
	p.start, p.totals, p.counted = p.now, rates.Totals{}, map[key]float64{}
}

// pass lets time go by, and returns the run's result so far.
func (p *plant) pass(d time.Duration) *model.Result {
	p.now = p.now.Add(d)
	s := &model.Snapshot{Start: p.start, End: p.now, Branches: []model.Branch{{Filter: "#", Measured: true}}, AllTopics: func(func(rates.Topic) bool) {}}
	s.Coverage.Subscriptions.Complete = !p.partial
	if p.broken {
		s.Broker.Offline, d = "the connection was closed", 0
	}
	p.totals.Seconds += d.Seconds()
	p.totals.Messages += uint64(1000 * d.Seconds())
	s.Totals = p.totals
	named := map[string]bool{}
	for _, k := range sortedKeys(p.draws) {
		p.counted[k] += p.draws[k] * d.Seconds()
		load := &rates.Load{Sum: rates.Sum{Messages: uint64(p.counted[k])}, Rate: p.counted[k] / max(p.totals.Seconds, 1)}
		s.Subscriptions = append(s.Subscriptions, model.Subscription{
			Holding: &model.Holding{Client: k.client, Filter: k.filter, Self: k.client == "self"},
			Since:   p.now, Load: load, DeliveryRate: model.DeliveryRate{Rate: &load.Rate, Basis: model.Estimated},
		})
		if !named[k.client] {
			named[k.client], s.Clients = true, append(s.Clients, model.Client{Session: &model.Session{ID: k.client, Self: k.client == "self"}})
		}
	}
	p.recorder.Recall(s)
	return rules.Judge(s, p.policy)
}

// serve records a stretch of a long run.
func (p *plant) serve(d, step time.Duration, peaks Peaks) {
	for range d / step {
		_, err := p.recorder.Keep(p.pass(step), peaks)
		require.NoError(p.t, err)
	}
}

// audit records a run of a minute.
func (p *plant) audit() *model.Result {
	p.open()
	r := p.pass(time.Minute)
	p.recorder.Observe(r, nil)
	require.NoError(p.t, p.recorder.Close())
	return r
}

func (p *plant) review(since time.Duration) *review.Review {
	records, err := Read(p.path, Query{Now: p.now, Since: since})
	require.NoError(p.t, err)
	return review.Of(records, nil)
}

func (p *plant) rows(table string) (n int) {
	require.NoError(p.t, view(p.path, func(tx *sql.Tx) error { return tx.QueryRow("SELECT count(*) FROM " + table).Scan(&n) }))
	return n
}

func sortedKeys(m map[key]float64) []key {
	return slices.SortedFunc(maps.Keys(m), key.compare)
}

func changes(r *review.Review) (lines []string) {
	for _, c := range r.Changes {
		lines = append(lines, string(c.Change)+" "+c.Client+" "+c.Filter)
	}
	return lines
}
