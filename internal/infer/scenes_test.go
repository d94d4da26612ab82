package infer

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/testkit/scene"
)

var scenes = flag.Int("scenes", 6, "how many random scenes to play")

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
	for _, hard := range []bool{false, true} {
		for _, aligned := range []bool{true, false} {
			t.Run(fmt.Sprintf("hard=%t,aligned=%t", hard, aligned), func(t *testing.T) {
				t.Parallel()
				var all scene.Tallies
				for seed := range uint64(*scenes) {
					o := scene.Options{Seed: seed, Publishers: 5, Subscribers: 20, Lines: 4, Signals: 6, Period: time.Second, Length: 30 * time.Second, Hard: hard}
					s := scene.New(o)
					p := play(s, o.Length)
					own := &p.own
					if !aligned {
						own = nil
					}
					tally(&all, s, explain(s, p, own))
				}
				t.Log(&all, all.Subscribers.Mistaken, all.Publishers.Mistaken)
				require.Empty(t, all.Wrong())
				if !hard && aligned {
					require.GreaterOrEqual(t, all.Subscribers.Share(), 0.95, all.Subscribers.Inexact)
					require.GreaterOrEqual(t, all.Publishers.Share(), 0.95, all.Publishers.Inexact)
				}
			})
		}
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
