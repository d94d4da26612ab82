package infer

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestApprovedFiltersStandForAWiderOneWithTheSameTopics(t *testing.T) {
	t.Parallel()
	f := Filter{Path: "site/#", Topics: []string{"site/a/temp", "site/b/temp"}}
	require.Equal(t, []string{"site/a/#", "site/b/#"}, approvedFor(f, []string{"site/a/#", "+/b/#", "site/c/#", "cmd/#"}))
	require.Nil(t, approvedFor(f, []string{"site/a/#"}), "it is sent more than is approved")
	require.Nil(t, approvedFor(f, []string{"#", "site/a/#"}), "it is approved as it is")
}

func TestAWeakFilterAccusesNobody(t *testing.T) {
	t.Parallel()
	in := NewSight([]string{"site/#"}, []string{"site/a/temp", "site/b/temp"}, nil)
	sure := Filter{Path: "site/b/#", Topics: []string{"site/b/temp"}, Confidence: High}
	rough := Filter{Path: "site/#", Confidence: Low, Rough: true}
	holds := func(filter string) Client { return Client{Known: []string{filter}} }

	require.True(t, believable(sure, holds("site/a/#"), in))
	require.False(t, believable(sure, holds("other/#"), in), "outside the measured branches")
	require.False(t, believable(sure, holds("$SYS/#"), in))
	require.False(t, believable(sure, holds("site/secret/#"), in), "perhaps withheld from the auditor")
	require.True(t, believable(rough, Client{}, in))
	require.False(t, believable(rough, holds("site/a/#"), in))
	require.False(t, believable(Filter{Path: "site/#", Confidence: Low}, Client{}, in))
}
