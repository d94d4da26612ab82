package topic

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// explain returns the filters inferred for a client that holds these.
func explain(names []string, held ...string) (found []Explanation, paths []string) {
	var got []int32
	for id, name := range names {
		if MatchAny(held, name) {
			got = append(got, int32(id))
		}
	}
	found = NewTree(names).Explain(got, func(int32) bool { return true })
	for _, e := range found {
		paths = append(paths, e.Path)
	}
	return found, paths
}

func TestExplain(t *testing.T) {
	names := []string{"office/door", "$SYS/broker/uptime"}
	for _, area := range []string{"a", "b", "c"} {
		for _, leaf := range []string{"telemetry/temp", "telemetry/flow", "telemetry/level", "alarm", "state"} {
			names = append(names, "site/"+area+"/"+leaf)
		}
	}
	for _, held := range [][]string{
		{"site/#"}, {"#"}, {"site/+/telemetry/#"}, {"site/+/telemetry/temp"}, {"site/a/alarm"}, {"site/b/#"},
		{"site/a/alarm", "site/b/state"}, {"site/a/#", "site/b/#"}, {"#", "$SYS/broker/uptime"},
	} {
		_, paths := explain(names, held...)
		require.ElementsMatch(t, held, paths)
	}
	_, paths := explain(names[2:], "#")
	require.Equal(t, []string{"site/#"}, paths, "no wider than the evidence")
}

func TestExplainMatchesExactlyWhatWasDelivered(t *testing.T) {
	name := rapid.StringMatching(`(\$?[ab]/)?([abc]?/){0,2}[abc]`)
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfNDistinct(name, 1, 40, rapid.ID).Draw(t, "topics")
		held := rapid.SliceOfN(paths, 1, 3).Draw(t, "held")
		found, inferred := explain(names, held...)
		for _, name := range names {
			require.Equal(t, MatchAny(held, name), MatchAny(inferred, name), "%s by %v", name, inferred)
		}
		for _, e := range found {
			require.NoError(t, Validate(e.Path))
			require.True(t, len(e.Topics) > 1 || !HasWildcard(e.Path))
			require.True(t, Covers(e.Path, e.Narrowest))
			require.False(t, slices.ContainsFunc(e.Topics, func(id int32) bool { return !Match(e.Narrowest, names[id]) }))
			if len(held) == 1 && held[0] != "+/#" {
				require.True(t, Covers(held[0], e.Narrowest), e.Narrowest)
			}
		}
	})
}
