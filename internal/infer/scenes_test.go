package infer

import (
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/testkit/scene"
)

var scenes = flag.Int("scenes", 3, "how many random scenes to play")

func claims(flow Flow) (all []scene.Claim) {
	for _, f := range flow.Filters {
		if f.Confidence != Low {
			all = append(all, scene.Claim{Filter: f.Path, QoS: f.QoS, High: f.Confidence == High})
		}
	}
	return all
}

// explain attributes every client of a scene.
func explain(s *scene.Scene, p played, own *Connection) map[*scene.Client]Result {
	a := Analyse(p.trace, p.times, own)
	for _, c := range s.Clients {
		a.LearnQoS(*p.connections[c])
	}
	results := map[*scene.Client]Result{}
	for _, c := range s.Clients {
		results[c], _ = a.Explain(*p.connections[c])
	}
	return results
}

func tally(all *scene.Tallies, s *scene.Scene, results map[*scene.Client]Result) {
	for _, c := range s.Clients {
		all.Add(s, c, claims(results[c].Sent), claims(results[c].Published))
	}
}

func TestRandomScenes(t *testing.T) {
	for name, kind := range map[string]struct {
		hard, regular, byTime bool
		leastExact            float64
	}{
		"usual":                               {leastExact: 0.95},
		"without the probe's own counter":     {byTime: true, leastExact: 0.85},
		"twins, groups and stalled readers":   {hard: true, leastExact: 0.4},
		"equal messages at the same instants": {regular: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var all scene.Tallies
			for seed := range uint64(*scenes) {
				o := scene.Options{
					Seed: seed, Publishers: 5, Subscribers: 20, Lines: 4, Signals: 6,
					Period: time.Second, Length: 30 * time.Second, Hard: kind.hard, Regular: kind.regular,
				}
				s := scene.New(o)
				p := play(s, o.Length)
				own := &p.own
				if kind.byTime {
					own = nil
				}
				tally(&all, s, explain(s, p, own))
			}
			t.Log(&all)
			require.Empty(t, all.Wrong())
			require.GreaterOrEqual(t, all.Subscribers.Share(), kind.leastExact, all.Subscribers.Inexact)
			require.GreaterOrEqual(t, all.Publishers.Share(), kind.leastExact, all.Publishers.Inexact)
		})
	}
}

// BenchmarkLargeSite attributes 30 seconds of 1,000 connections, and 2,400 topics at 2,400 messages a second.
func BenchmarkLargeSite(b *testing.B) {
	o := scene.Options{Publishers: 40, Subscribers: 960, Lines: 5, Signals: 12, Period: time.Second, Length: 30 * time.Second}
	s := scene.New(o)
	p := play(s, o.Length)
	trace := p.trace
	var results map[*scene.Client]Result
	for b.Loop() {
		p.trace = trace.Clone()
		results = explain(s, p, &p.own)
	}
	var all scene.Tallies
	tally(&all, s, results)
	b.Log(&all)
}
