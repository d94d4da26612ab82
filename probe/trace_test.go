package probe

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/infer"
	"mqttaudit/internal/wire"
)

var tracedBatch = slices.Repeat([]wire.Publish{{Topic: []byte("a/b"), Size: 9, PayloadLen: 2}}, wire.BatchSize)

func tracing(since time.Duration) *tracer {
	t := &tracer{began: time.Now().Add(-since)}
	t.trace = infer.NewTrace(t.began)
	t.on.Store(true)
	return t
}

func TestAFloodEndsTheTrace(t *testing.T) {
	t.Parallel()
	flooded := tracing(-time.Hour) // any message is then too many
	flooded.add(tracedBatch)
	_, err := flooded.copy(nil)
	require.ErrorContains(t, err, "more than 20,000 messages a second")
	require.False(t, flooded.on.Load())
}

func TestAFullTraceIsKept(t *testing.T) {
	t.Parallel()
	full := tracing(time.Minute)
	for i := 0; full.on.Load(); i++ {
		full.add([]wire.Publish{{Topic: []byte(strconv.Itoa(i)), Size: 20}})
	}
	trace, err := full.copy(nil)
	require.NoError(t, err)
	require.Equal(t, infer.MaxTopics, trace.Len())
}

func TestATraceAcrossAReconnectIsOfNoUse(t *testing.T) {
	t.Parallel()
	broken := tracing(time.Minute)
	broken.add(tracedBatch)
	trace, err := broken.copy([]*Conn{{}})
	require.NoError(t, err)
	require.Nil(t, trace)
}
