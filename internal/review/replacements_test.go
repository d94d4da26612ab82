package review

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "mqttaudit/internal/testkit/seeded"
	"mqttaudit/internal/topic"
)

func TestReplacementsAreThoseOfTryingEveryPair(t *testing.T) {
	entries := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) *entry {
		levels := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "$b", "", "+"}), 0, 2).Draw(t, "levels")
		levels = append(levels, rapid.SampledFrom([]string{"a", "+", "#"}).Draw(t, "last"))
		return &entry{Held: &Held{Client: rapid.SampledFrom([]string{"x", "y"}).Draw(t, "client"), Filter: strings.Join(levels, "/")}}
	}), 0, 20)
	replaces := func(e, old *entry) bool {
		return e.Client == old.Client && topic.Covers(e.Filter, old.Filter) != topic.Covers(old.Filter, e.Filter)
	}
	rapid.Check(t, func(t *rapid.T) {
		arrived, ended := entries.Draw(t, "arrived"), entries.Draw(t, "ended")
		predecessors, replaced := replacements(arrived, ended)
		want := map[*entry]int{}
		for _, e := range arrived {
			if i := slices.IndexFunc(ended, func(old *entry) bool { return replaces(e, old) }); i >= 0 {
				want[e] = i
			}
		}
		require.Equal(t, want, predecessors)
		for i, old := range ended {
			require.Equal(t, slices.ContainsFunc(arrived, func(e *entry) bool { return replaces(e, old) }), replaced[i], old.Filter)
		}
	})
}
