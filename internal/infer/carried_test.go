package infer

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBytesShowWhichKnownFiltersFlow(t *testing.T) {
	t.Parallel()
	s := newSite()
	carried := s.explain(t, Connection{Readings: s.carrying("site/b/#", 22, 0), Known: []string{"site/b/#", "site/c/temp", "site/+/flow"}}).Carried
	require.Len(t, carried, 3)
	require.Positive(t, carried[0].Matched)
	require.Zero(t, carried[0].Missed)
	require.Equal(t, carried[1].Matched, carried[1].Missed)
	require.Equal(t, "site/c/temp", carried[1].Topic)
	require.InDelta(t, 0.75, float64(carried[2].Missed)/float64(carried[2].Matched), 0.1)
	require.False(t, carried[1].Unsure)

	twins := s.explain(t, Connection{Readings: s.carrying("twin/1", 22, 0), Known: []string{"twin/1", "twin/2"}}).Carried
	require.True(t, twins[0].Unsure, "either may be the one that flows")
}
