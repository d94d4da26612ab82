package rates

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestColumnCarries(t *testing.T) {
	var c column
	var want uint64
	for _, n := range []uint64{0, math.MaxUint16, 1, math.MaxUint32 - 1<<16, 1, 1 << 47, 1 << 47, 1 << 63, 0x2_0002} {
		before := c.clone()
		c.add(7, n)
		require.Equal(t, want, before.at(7), "a clone does not change")
		want += n
		require.Equal(t, want, c.at(7))
		require.Zero(t, c.at(6)+c.at(8))
	}

	var sum column
	sum.add(7, math.MaxUint32)
	sum.add(chunkSize-1, 3)
	sum.addColumn(c)
	require.Equal(t, want+math.MaxUint32, sum.at(7))
	require.EqualValues(t, 3, sum.at(chunkSize-1))

	sum.reset()
	sum.add(7, 1<<16)
	require.EqualValues(t, 1<<16, sum.at(7))
	require.Zero(t, sum.at(chunkSize-1))
}
