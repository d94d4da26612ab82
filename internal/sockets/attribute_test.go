package sockets

import (
	"testing"

	"github.com/stretchr/testify/require"
)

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
