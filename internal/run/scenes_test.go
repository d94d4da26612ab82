//go:build unix

package run

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
	mb "mqttaudit/internal/testkit/modelbroker"
	"mqttaudit/sysreader/broker"
)

var scenes = flag.Int("scenes", 8, "how many seeded scenes to play on real Mosquitto")

// stage plays the same steps on real Mosquitto and on the model, which keeps the truth.
type stage struct {
	t       *testing.T
	random  *rand.Rand
	real    *bt.Mosquitto
	truth   *mb.Broker
	clients map[string]*bt.Client
	refuses bool // the broker has access rules
	logs    []string
	place   *broker.ConfigPlace
	reloads int
}

func newStage(t *testing.T, seed uint64) *stage {
	s := &stage{t: t, random: rand.New(rand.NewPCG(seed, 1)), clients: map[string]*bt.Client{}}
	s.truth = &mb.Broker{Persistence: s.chance(2)}
	settings := []string{"log_type all", fmt.Sprint("persistence ", s.truth.Persistence)}
	if s.chance(3) {
		settings = append(settings, "log_dest topic")
	}
	s.refuses = s.chance(3)
	if s.refuses {
		settings = append(settings, bt.DynamicSecurity(t, "site/#", "cmd/#", "$share/#", "$SYS/#"))
	}
	s.real = bt.StartMosquitto(t, settings...)
	s.logs, s.place = []string{s.real.Log}, s.real.ConfigPlace()
	s.truth.Start()
	return s
}

func (s *stage) chance(oneIn int) bool { return s.random.IntN(oneIn) == 0 }

func (s *stage) steps(most int, withDoubt bool) {
	for range s.random.IntN(most + 1) {
		step := s.truth.RandomStep(s.random)
		unplayable := step.Action == mb.Expire || step.Filter == mb.Forbidden && !s.refuses
		if !unplayable && (withDoubt || !step.LeavesDoubt()) {
			s.play(step)
		}
	}
}

func (s *stage) play(step mb.Step) {
	s.t.Log(step)
	s.truth.Apply(step)
	switch c, l := s.clients[step.ID], step.Login; step.Action {
	case mb.Connect:
		s.clients[step.ID] = bt.ConnectAs(s.t, s.real.Address, bt.Login{ID: step.ID, V311: !l.V5, Resumes: !l.Clean, Keeps: l.Keeps})
	case mb.Disconnect:
		c.Close()
	case mb.Subscribe:
		require.Equal(s.t, step.Filter != mb.Forbidden, c.Try(step.Filter, 0).Granted())
	case mb.Unsubscribe:
		c.Unsubscribe(step.Filter)
	}
}

// sync returns when the broker has dealt with any signal sent before.
func (s *stage) sync() {
	for range 2 {
		bt.ConnectAs(s.t, s.real.Address, bt.Login{ID: "sync", V311: true}).Close()
	}
}

func (s *stage) reload(types string) {
	path := filepath.Join(s.real.Dir, "mosquitto.conf")
	conf, err := os.ReadFile(path)
	require.NoError(s.t, err)
	var lines []string
	for line := range strings.Lines(string(conf)) {
		if !strings.HasPrefix(line, "log_type ") {
			lines = append(lines, line)
		}
	}
	require.NoError(s.t, os.WriteFile(path, []byte(strings.Join(lines, "")+types+"\n"), 0o600))
	s.real.Signal(syscall.SIGHUP)
	s.sync()
}

func (s *stage) rotate() {
	s.reloads++
	for age := s.reloads; age > 1; age-- {
		require.NoError(s.t, os.Rename(fmt.Sprint(s.real.Log, ".", age-1), fmt.Sprint(s.real.Log, ".", age)))
	}
	require.NoError(s.t, os.Rename(s.real.Log, s.real.Log+".1"))
	s.real.Signal(syscall.SIGHUP)
	s.sync()
}

func (s *stage) restart() {
	s.real.Run(s.t)
	s.place = s.real.ConfigPlace()
	s.truth.Start()
}

var damages = []struct {
	name string
	do   func(*stage)
}{
	{"the log is truncated", func(s *stage) {
		s.steps(3, true)
		require.NoError(s.t, os.Truncate(s.real.Log, 0))
	}},
	{"the log is rotated twice", func(s *stage) {
		s.rotate()
		s.steps(3, true)
		s.rotate()
	}},
	{"subscribes are not logged for a time", func(s *stage) {
		s.reload("log_type information\nlog_type notice")
		s.steps(4, true)
		s.reload("log_type all")
	}},
	{"unsubscribes are not logged", func(s *stage) { s.reload("log_type information\nlog_type notice\nlog_type subscribe") }},
	{"the broker restarts", func(s *stage) {
		s.real.Stop()
		s.truth.Stop()
		s.restart()
	}},
	{"the broker is killed, and restores an older state", func(s *stage) {
		s.real.Signal(syscall.SIGUSR1)
		s.sync()
		s.truth.Save()
		s.steps(3, true)
		s.real.Signal(os.Kill)
		s.real.Stop()
		s.restart()
	}},
}

func (s *stage) perhapsDamage() {
	if s.chance(2) {
		d := damages[s.random.IntN(len(damages))]
		s.t.Log(d.name)
		d.do(s)
	}
}

// awaitCount returns once the audit has had a count that was taken after the call.
func awaitCount(t *testing.T, r *Run) {
	uptime := func() int64 { return r.Result().Broker.Counters[model.StatUptime] }
	for range 2 {
		before := uptime()
		bt.Until(t, "the broker's next count", func() bool { return uptime() != before && uptime() != 0 })
	}
}

// TestCompleteMeansTrueOnMosquitto has one scene in four undamaged, and those must be complete.
func TestCompleteMeansTrueOnMosquitto(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*scenes) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s, damaged := newStage(t, seed), seed%4 != 0
			s.steps(12, damaged)
			if damaged {
				s.perhapsDamage()
				s.steps(6, true)
			}
			configs := []*broker.ConfigPlace{nil, s.place, {Path: s.place.Path}} // none, discovered, named by hand
			e := Evidence{Logs: s.logs, Config: configs[seed%3]}
			r := startRun(t, Config{Endpoint: endpointAt(t, s.real.Address), Branches: []string{"site/#"}, Evidence: e, Live: true})
			if s.chance(2) {
				awaitCount(t, r)
			}
			if damaged {
				s.perhapsDamage()
			}
			s.steps(6, damaged)
			s.play(mb.Step{Action: mb.Connect, ID: "hmi", Login: mb.Login{Clean: true}})
			awaitCount(t, r)

			result := r.Finish()
			c := result.Coverage
			t.Logf("complete: clients %t, subscriptions %t, refusals %t", c.Clients.Complete, c.Subscriptions.Complete, c.Refusals.Complete)
			require.NoError(t, s.truth.Check(&result.Snapshot, true))
			if !damaged {
				require.True(t, c.Clients.Complete && c.Subscriptions.Complete && c.Refusals.Complete, "%+v", c)
			}
		})
	}
}
