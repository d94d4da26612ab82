package capture

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// The capture is from NATS 2.15.3. Its client pings and disconnects 85 microseconds after the refusal.
func TestLeavingAtOnceSwallowsNoRefusal(t *testing.T) {
	s := recorded(t, "why-refused.pcap")
	require.Len(t, s.Refusals, 1)
	require.Equal(t, "secret/#", s.Refusals[0].Filter)
	require.False(t, s.Refusals[0].Stayed)
}
