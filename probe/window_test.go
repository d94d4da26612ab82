package probe

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAWindowIsFullWhenItsLargestBatchComesAgain(t *testing.T) {
	var w window
	now := time.Unix(1, 0)
	for _, messages := range []int{2, 5, 10, 19, 20, 7} {
		require.False(t, w.mayBeFull(messages, now), messages)
	}
	require.True(t, w.mayBeFull(20, now))
	require.True(t, w.mayBeFull(1, now.Add(fullFor/2)), "without naps the batches are small")
	require.False(t, w.mayBeFull(1, now.Add(fullFor)))
	require.True(t, w.mayBeFull(20, now.Add(fullFor)))
}
