package capture

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestClientThatLeavesBeforeItsConnack(t *testing.T) {
	s := recorded(t, "early.constructed.pcap")
	require.Len(t, s.Clients, 1)
	c := s.Client("cron-pub")
	require.True(t, c.Offline())
	require.EqualValues(t, 1, c.Wire.Connects)
	require.EqualValues(t, 1, c.Wire.Published)
	require.Equal(t, map[string]int{"shed/temp": 1}, topics(s))
}
