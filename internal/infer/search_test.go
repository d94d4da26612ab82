package infer

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/topic"
)

func TestAMessageOnTheWrongSideOfAReadingDoesNotFavourItsNeighbour(t *testing.T) {
	t.Parallel()
	s, r := &site{trace: NewTrace(epoch), times: newSite().times}, rand.New(rand.NewPCG(3, 3))
	for scan := range 19 {
		for i := range 2 {
			m := timed{Message{Topic: fmt.Sprint("scan/", i), Payload: 90 + r.IntN(4)}, epoch.Add(time.Duration(scan+1)*time.Second - 100*time.Millisecond)}
			traced := m.at
			if scan == 9 { // a reading splits this scan, and the probe is sent its end a little later
				m.at = m.at.Add(99 * time.Millisecond)
				traced = m.at.Add(time.Duration(2*i) * time.Millisecond)
			}
			s.messages = append(s.messages, m)
			s.trace.Add(traced, m.Message)
		}
	}
	require.Equal(t, "scan/1 ? high", words(s.explain(t, Connection{Readings: s.carrying("scan/1", 22, 0)}).Sent))
}

func TestQoS1IsNotTakenForASubscriptionIdentifierAtQoS0(t *testing.T) {
	t.Parallel()
	s := newSite()
	for _, name := range s.trace.Topics() {
		s.trace.SetQoS(name, 1)
	}
	for acknowledged, want := range map[int]string{0: "site/a/# 0 high", 20: "site/a/# ? high"} {
		readings := s.counter(func(m timed) (sent, received int) {
			if !topic.Match("site/a/#", m.Topic) {
				return 0, 0
			}
			if acknowledged--; acknowledged >= 0 {
				received = 26
			}
			return 4 + len(m.Topic) + m.Payload + 25, received
		})
		require.Equal(t, want, words(s.explain(t, Connection{Readings: readings, TLS: true, Version: 5}).Sent))
	}
}

func TestAConnectionThatCameLateIsExplainedBesideOlderOnes(t *testing.T) {
	t.Parallel()
	s := newSite()
	a := Analyse(s.trace, s.times, nil)
	for _, from := range []int{50, 0, 20} {
		r, ok := a.Explain(Connection{Readings: s.carrying("site/b/#", 24, 26)[from:]})
		require.True(t, ok)
		require.Equal(t, "site/b/# 1 high", words(r.Sent), from)
	}
}
