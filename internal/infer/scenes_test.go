package infer

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/testkit/scene"
)

var scenes = flag.Int("scenes", 6, "how many random scenes to play")

func claims(flow Flow) (all []scene.Claim) {
	for _, f := range flow.Filters {
		all = append(all, scene.Claim{Filter: f.Path, QoS: f.QoS, High: f.Confidence == High})
	}
	return all
}

type tallies struct{ subscribers, publishers, members scene.Tally }

func (all *tallies) add(t testing.TB, s *scene.Scene, p played, a *Analysis) {
	for _, c := range s.Clients {
		a.LearnQoS(*p.connections[c])
	}
	for _, c := range s.Clients {
		r, ok := a.Explain(*p.connections[c])
		require.True(t, ok)
		switch {
		case c.Publishes != nil:
			all.publishers.Add(s, c, c.Publishes, claims(r.Published))
			require.Empty(t, r.Sent.Filters, c.ID)
		case strings.HasPrefix(c.ID, "member"):
			all.members.Add(s, c, s.Matching(c.Filters), claims(r.Sent))
		default:
			all.subscribers.Add(s, c, s.Matching(c.Filters), claims(r.Sent))
			for _, f := range r.Published.Filters {
				require.Equal(t, Low, f.Confidence, "%s publishes nothing, so not %s", c.ID, f.Path)
			}
		}
	}
}

func TestRandomScenes(t *testing.T) {
	for _, hard := range []bool{false, true} {
		for _, aligned := range []bool{true, false} {
			t.Run(fmt.Sprintf("hard=%t,aligned=%t", hard, aligned), func(t *testing.T) {
				t.Parallel()
				var all tallies
				for seed := range uint64(*scenes) {
					o := scene.Options{Seed: seed, Publishers: 5, Subscribers: 20, Lines: 4, Signals: 6, Period: time.Second, Length: 30 * time.Second, Hard: hard}
					s := scene.New(o)
					p := play(s, o.Length)
					own := &p.own
					if !aligned {
						own = nil
					}
					all.add(t, s, p, Analyse(p.trace, p.times, own))
				}
				t.Logf("\nsubscribers: %v\npublishers: %v\ngroup members: %v", &all.subscribers, &all.publishers, &all.members)
				require.Empty(t, all.subscribers.Wrong)
				require.Empty(t, all.publishers.Wrong)
				require.Empty(t, all.members.Wrong)
				if !hard && aligned {
					require.GreaterOrEqual(t, all.subscribers.Share(), 0.95, all.subscribers.Inexact)
					require.GreaterOrEqual(t, all.publishers.Share(), 0.95, all.publishers.Inexact)
				}
			})
		}
	}
}

// BenchmarkLargeSite attributes 30 seconds of 1,000 connections, and 2,400 topics at 2,400 messages a second.
func BenchmarkLargeSite(b *testing.B) {
	o := scene.Options{Publishers: 40, Subscribers: 960, Lines: 5, Signals: 12, Period: time.Second, Length: 30 * time.Second}
	s := scene.New(o)
	var all tallies
	for b.Loop() {
		b.StopTimer()
		p := play(s, o.Length)
		b.StartTimer()
		a := Analyse(p.trace, p.times, &p.own)
		for _, c := range s.Clients {
			a.LearnQoS(*p.connections[c])
		}
		results := map[*scene.Client]Result{}
		for _, c := range s.Clients {
			results[c], _ = a.Explain(*p.connections[c])
		}
		b.StopTimer()
		all = tallies{}
		for _, c := range s.Clients {
			if c.Publishes != nil {
				all.publishers.Add(s, c, c.Publishes, claims(results[c].Published))
			} else {
				all.subscribers.Add(s, c, s.Matching(c.Filters), claims(results[c].Sent))
			}
		}
		b.StartTimer()
	}
	b.Logf("\nsubscribers: %v\npublishers: %v\n%s", &all.subscribers, &all.publishers, strings.Join(all.subscribers.Inexact[:min(8, len(all.subscribers.Inexact))], "\n"))
}
