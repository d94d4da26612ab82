package sockets

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestReadingsSlowDownBetweenRounds(t *testing.T) {
	t.Parallel()
	a := &attribution{source: new(Source)}
	require.Equal(t, readEvery, a.source.pause(0))
	require.Equal(t, idleEvery, a.source.pause(time.Hour))
	a.setRound(newRound())
	require.Equal(t, readEvery, a.source.pause(time.Hour))
	a.setRound(nil)
	require.Equal(t, idleEvery, a.source.pause(time.Hour))
	a.source.cost = time.Second
	require.Equal(t, restRatio*time.Second, a.source.pause(0))
}
