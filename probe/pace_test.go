package probe

import (
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
	_ "mqttaudit/internal/testkit/seeded"
	"mqttaudit/internal/wire"
)

func TestAPacerKeepsEachKeyApartAndDelaysNoOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var p pacer
		now, last := time.Unix(1, 0), map[string]time.Time{}
		for range 30 {
			now = now.Add(time.Duration(rapid.IntRange(0, 1500).Draw(t, "ms")) * time.Millisecond)
			key := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "key")
			turn := now.Add(p.reserve(key, time.Second, now))
			require.GreaterOrEqual(t, turn.Sub(last[key]), time.Second)
			if now.Sub(last[key]) > 2*time.Second {
				require.Equal(t, now, turn)
			}
			last[key] = turn
		}
	})
}

func hangingUpOnAll(conn net.Conn, _ string, _ []byte) []byte {
	_ = conn.Close()
	return nil
}

func TestReconnectsOverRefusalsArePacedAndBounded(t *testing.T) {
	t.Parallel()
	var branches []string
	for i := range 100 {
		branches = append(branches, fmt.Sprint("secret/", i))
	}
	broker, began := &bt.Script{Subscribe: hangingUpOnAll}, time.Now()
	s := startProbe(t, endpointOf(t, broker), branches...).snapshot()
	require.Equal(t, 2+maxStartOvers, broker.Seen().Connects)
	require.GreaterOrEqual(t, time.Since(began), maxStartOvers*firstBackoff)
	require.Equal(t, errKeepsHangingUp.Error(), s.Branches[99].Outcome)
	require.False(t, s.Coverage.Traffic.Complete)
}

// withProperty is a packet that ends in one property of the string kind.
func withProperty(first byte, head []byte, id byte, value string) []byte {
	return wire.Append(nil, first, head, []byte{byte(len(value) + 3), id, 0, byte(len(value))}, []byte(value))
}

func TestAnAssignedClientIDIsTheAuditorsOwn(t *testing.T) {
	broker := &bt.Script{Connect: func(n int) []byte { return withProperty(0x20, []byte{0, 0}, 0x12, fmt.Sprint("given-", n)) }}
	s := startProbe(t, endpointOf(t, broker), "#").snapshot()
	require.True(t, s.Client("given-2").Self)
	require.True(t, s.Client("given-2").Online())
	for _, sub := range s.Subscriptions {
		require.Contains(t, sub.Client, "given-")
	}
}

func TestAServerReferenceIsReportedAndNotFollowed(t *testing.T) {
	other := new(bt.Script)
	elsewhere := other.Start(t)
	const useAnotherServer, serverReference = 0x9C, 0x1C

	e := endpointOf(t, &bt.Script{Connect: func(int) []byte {
		return withProperty(0x20, []byte{0, useAnotherServer}, serverReference, "mqtt://u:hunter2@"+elsewhere)
	}})
	_, err := e.Connect(t.Context(), e.NewID(), Receiver{})
	require.ErrorIs(t, err, RefusedError{useAnotherServer})
	require.ErrorContains(t, err, elsewhere)
	require.NotContains(t, err.Error(), "hunter2")

	held := make(chan net.Conn, 8)
	r := startProbe(t, endpointOf(t, &bt.Script{Subscribe: func(conn net.Conn, _ string, _ []byte) []byte {
		held <- conn
		return nil
	}}), "#")
	_, err = (<-held).Write(withProperty(0xE0, []byte{useAnotherServer}, serverReference, elsewhere))
	require.NoError(t, err)
	<-held
	require.Contains(t, r.gaps(model.GapDisconnected)["probe"], elsewhere)
	require.Zero(t, other.Seen().Connects)
}
