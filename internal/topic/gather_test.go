package topic

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestGatherKeepsUnlikePathsApart(t *testing.T) {
	var list []string
	for _, name := range []string{"site/status/gw", "site/a/tele/x", "site/a/tele/y", "site/a/tele/z"} {
		list, _ = Gather(list, name, 2)
	}
	require.Equal(t, []string{"site/a/tele/+", "site/status/gw"}, list)
}

func TestGatherCoversAllThatItTook(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		levels := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "", "$d"}), 2, 4)
		var list, taken []string
		for _, name := range rapid.SliceOf(levels).Draw(t, "topics") {
			before, unchanged := list, slices.Clone(list)
			var ok bool
			if list, ok = Gather(list, strings.Join(name, "/"), 3); ok {
				taken = append(taken, strings.Join(name, "/"))
			}
			require.Equal(t, unchanged, before)
			require.LessOrEqual(t, len(list), 3)
		}
		for _, name := range taken {
			require.True(t, MatchAny(list, name), name)
		}
	})
}
