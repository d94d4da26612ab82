package infer

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// These tell most with GOARCH=386, as .ci/run has them.

func TestAHeavyTraceEndsBeforeItsSumsOverflow(t *testing.T) {
	t.Parallel()
	const size, messages = 10 << 20, 500
	trace := NewTrace(epoch)
	for i := range messages {
		trace.Add(epoch.Add(time.Duration(i)*time.Millisecond), Message{Topic: "camera", Payload: size})
	}
	trace.dropOverflow()
	require.Len(t, trace.messages, min(math.MaxInt32, mostBytes)/size)
}

func TestAHeavyConnectionIsNotTakenForALightOne(t *testing.T) {
	t.Parallel()
	s := newSite()
	readings := s.carrying("site/b/#", 24, 26)
	for i := range readings {
		readings[i].Sent += uint64(i) << 32
	}
	r, _ := Analyse(s.trace, s.times, nil).Explain(Connection{Readings: readings})
	require.NotContains(t, words(r.Sent), "high")
}
