package readertest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
	"mqttaudit/sysreader"
)

// ReplayInto reads the files of one log.
func ReplayInto(t testing.TB, store *evidence.Store, paths ...string) {
	log, err := sysreader.OpenLog(store, sysreader.LogOptions{Paths: paths})
	require.NoError(t, err)
	defer log.Close()
	require.NoError(t, log.Load(t.Context()))
}

// Replay is the snapshot of one log.
func Replay(t testing.TB, paths ...string) *model.Snapshot {
	store := evidence.NewStore()
	ReplayInto(t, store, paths...)
	return OnOwnClock(store)
}

// ReplayText is Replay for a log given as lines.
func ReplayText(t *testing.T, lines ...string) *model.Snapshot {
	return Replay(t, bt.WriteFile(t, "m.log", strings.Join(lines, "\n")))
}

// RequireRefusalLog checks that a log is told to be a product's, and gives these refusals.
func RequireRefusalLog(t *testing.T, product, path string, want ...string) {
	t.Helper()
	s := Replay(t, path)
	require.Equal(t, product, s.Broker.Product)
	require.Equal(t, want, Refusals(s))
	require.Greater(t, s.Refusals[0].At.Year(), 2020)
	require.False(t, s.Coverage.Refusals.Complete)
}
