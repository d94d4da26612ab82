package sockets

import (
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/infer"
)

func TestApprovedFiltersStandForAWiderOneWithTheSameTopics(t *testing.T) {
	t.Parallel()
	f := infer.Filter{Path: "site/#", Topics: []string{"site/a/temp", "site/b/temp"}}
	require.Equal(t, []string{"site/a/#", "site/b/#"}, approvedFor(f, []string{"site/a/#", "+/b/#", "site/c/#", "cmd/#"}))
	require.Nil(t, approvedFor(f, []string{"site/a/#"}), "it is sent more than is approved")
	require.Nil(t, approvedFor(f, []string{"#", "site/a/#"}), "it is approved as it is")
}

func TestAWeakFilterAccusesNobody(t *testing.T) {
	t.Parallel()
	in := newSight([]string{"site/#"}, []string{"site/a/temp", "site/b/temp"})
	sure := infer.Filter{Path: "site/b/#", Topics: []string{"site/b/temp"}, Confidence: infer.High}
	rough := infer.Filter{Path: "site/#", Confidence: infer.Low, Rough: true}
	holds := func(filter string) client { return client{known: []string{filter}} }

	require.True(t, believable(sure, holds("site/a/#"), in))
	require.False(t, believable(sure, holds("other/#"), in), "outside the measured branches")
	require.False(t, believable(sure, holds("$SYS/#"), in))
	require.False(t, believable(sure, holds("site/secret/#"), in), "perhaps withheld from the auditor")
	require.True(t, believable(rough, client{}, in))
	require.False(t, believable(rough, holds("site/a/#"), in))
	require.False(t, believable(infer.Filter{Path: "site/#", Confidence: infer.Low}, client{}, in))
}

func TestARoundFillsInAReadingThatSkippedAConnection(t *testing.T) {
	t.Parallel()
	r := newRound()
	r.add(Reading{Connections: []Connection{{Cookie: 1, Written: 10}, {Cookie: 2}}}, nil)
	r.add(Reading{}, nil)
	r.add(Reading{Connections: []Connection{{Cookie: 1, Written: 30}}}, nil)
	open := r.open(r.others)
	require.Len(t, open, 1)
	require.Equal(t, []counts{{10, 0}, {30, 0}, {30, 0}}, open[0].counts)
}
