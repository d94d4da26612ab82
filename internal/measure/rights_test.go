package measure

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"mqttaudit/internal/access"
	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	_ "mqttaudit/internal/testkit/seeded"
	"mqttaudit/internal/topic"
	"mqttaudit/rates"
	"mqttaudit/sysreader"
	"mqttaudit/sysreader/broker"
)

func rulesOf(t require.TestingT, dir, acl string) evidence.Rules {
	path := filepath.Join(dir, "acl")
	require.NoError(t, os.WriteFile(path, []byte(acl), 0o600))
	store := evidence.NewStore()
	sysreader.WatchRules(store.Source("rules", evidence.Poll), broker.ConfigPlace{ACL: path})()
	a := store.Account(time.Now(), time.Now())
	require.NotNil(t, a.Rules, a.Facts.Gaps)
	return a.Rules
}

// loggedIn is holding, for clients whose user name is their ID, with the meter's traffic.
func loggedIn(meter *rates.Meter, pairs ...[2]string) *model.Snapshot {
	s := holding("#", pairs...)
	for _, c := range s.Clients {
		c.User = c.ID
	}
	Traffic(s, meter, Options{Top: -1})
	return s
}

func TestWithheldTrafficIsThatOfEachTopicAskedAlone(t *testing.T) {
	dir := t.TempDir()
	names := []string{"a", "b", "c"}
	path := func(t *rapid.T, levels ...string) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(append(levels, names...)), 1, 3).Draw(t, "levels"), "/")
	}
	filter := func(t *rapid.T, levels ...string) string {
		return path(t, append(levels, "+", "+")...) + rapid.SampledFrom([]string{"", "/#"}).Draw(t, "end")
	}
	rapid.Check(t, func(t *rapid.T) {
		verb := rapid.SampledFrom([]string{"read", "read", "write", "deny"})
		acl := ""
		var pairs [][2]string
		for _, name := range names {
			acl += fmt.Sprintf("pattern %s %s\nuser %s\n", verb.Draw(t, "verb"), filter(t, "%c"), name)
			for range rapid.IntRange(0, 10).Draw(t, "rules") {
				acl += fmt.Sprintf("topic %s %s\n", verb.Draw(t, "verb"), filter(t))
			}
			pairs = append(pairs, [2]string{name, "#"}, [2]string{name, filter(t)})
		}
		rules, meter := rulesOf(t, dir, acl), rates.NewMeter(100)
		var rights Rights
		for round := range 3 {
			for range 10 {
				publish(meter, path(t), rapid.IntRange(1, 3).Draw(t, "messages"))
			}
			meter.Tick(second(60*round), time.Duration(round+1)*time.Minute)
			s := loggedIn(meter, pairs...)
			s.End = second(60 * round)
			require.Empty(t, rights.Fill(s, rules, "rules", false))
			for _, sub := range s.Subscriptions {
				withheld, rate := []string{}, 0.0
				for each := range s.AllTopics {
					if a, _ := rules.Read(s.Client(sub.Client).Session, each.Name); topic.Match(sub.Filter, each.Name) && a.Extent == access.None {
						withheld, rate = append(withheld, each.Name), rate+each.Rate
					}
				}
				require.Len(t, withheld, sub.Rights.WithheldTopics, sub.Filter)
				require.InDelta(t, rate, sub.Rights.WithheldRate, 1e-9)
				if len(withheld) > 0 {
					require.Contains(t, withheld, sub.Rights.WithheldTopic)
				}
			}
		}
	})
}

// counted is rules that count how often they are asked.
type counted struct {
	evidence.Rules
	asked int
}

func (c *counted) Read(s *model.Session, path string) (access.Answer, bool) {
	c.asked++
	return c.Rules.Read(s, path)
}

func (c *counted) MayRead(s *model.Session, name string) (allowed, known bool) {
	c.asked++
	return c.Rules.MayRead(s, name)
}

// ownBranches is a site whose every client holds site/#, and may read only its own ten topics.
func ownBranches(clients int) *model.Snapshot {
	meter := rates.NewMeter(10 * clients)
	var pairs [][2]string
	for i := range clients {
		id := fmt.Sprintf("unit-%06d", i)
		pairs = append(pairs, [2]string{id, "site/#"})
		for n := range 10 {
			publish(meter, fmt.Sprintf("site/%s/%d", id, n), 1)
		}
	}
	meter.Tick(second(0), time.Second)
	return loggedIn(meter, pairs...)
}

func TestTheRulesAreAskedOnceForEachClientAndTopic(t *testing.T) {
	rules := &counted{Rules: rulesOf(t, t.TempDir(), "pattern read site/%c/#\n")}
	s := ownBranches(1000)
	var rights Rights
	for range 2 { // the second time, nothing has changed
		rights.Fill(s, rules, "rules", false)
		require.Equal(t, 9990, s.Subscriptions[500].Rights.WithheldTopics)
		require.Equal(t, 10_000+2*1000, rules.asked)
	}
}

func BenchmarkRights(b *testing.B) {
	var acl strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&acl, "user unit-%06d\ntopic read site/unit-%06[1]d/#\n", i)
	}
	rules, s := rulesOf(b, b.TempDir(), acl.String()+"pattern read site/%c/+\n"), ownBranches(100_000)
	var rights *Rights
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			rights = new(Rights)
			rights.Fill(s, rules, "rules", false)
		}
	})
	b.Run("again", func(b *testing.B) {
		for b.Loop() {
			rights.Fill(s, rules, "rules", false)
		}
	})
}
