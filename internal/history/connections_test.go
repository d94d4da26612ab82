package history

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
)

var noon = time.Date(2027, 1, 3, 12, 0, 0, 0, time.UTC)

func onSocket(id, connection string) model.Client {
	return model.Client{Session: &model.Session{ID: id, Socket: &model.Socket{Connection: connection}}}
}

// recordRun adds one look to a history, and returns the connections that it had before.
func recordRun(t *testing.T, path string, s model.Snapshot) map[string]model.Remembered {
	r, err := Open(path, Options{Broker: "broker:8883", Now: func() time.Time { return s.End }})
	require.NoError(t, err)
	before, err := r.Connections()
	require.NoError(t, err)
	r.Observe(&model.Result{Snapshot: s}, nil)
	require.NoError(t, r.Close())
	return before
}

func TestConnectionsAreRememberedWhileTheyAreOpen(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history.db")
	doubted := onSocket("doubted", "c2")
	doubted.Presumed = true
	recordRun(t, path, model.Snapshot{
		End: noon, Clients: []model.Client{onSocket("laptop", "c1"), doubted, onSocket("unprovable", "")},
		Subscriptions: []model.Subscription{
			{Holding: &model.Holding{Client: "laptop", Filter: "site/#", Inferred: true, Confidence: "high"}, Since: noon},
			{Holding: &model.Holding{Client: "laptop", Filter: "stale/#", Presumed: true}, Since: noon},
		},
	})
	want := map[string]model.Remembered{
		"c1": {Seen: noon, ID: "laptop", Filters: []model.RememberedFilter{{Filter: "site/#", Since: noon, Confidence: "high"}}},
	}
	week := noon.AddDate(0, 0, 7)
	require.Equal(t, want, recordRun(t, path, model.Snapshot{End: week}))
	require.Equal(t, want, recordRun(t, path, model.Snapshot{End: week, Clients: []model.Client{onSocket("hmi", "c3")}}), "a run without sockets forgets none")
	require.Equal(t, map[string]model.Remembered{"c3": {Seen: week, ID: "hmi"}}, recordRun(t, path, model.Snapshot{End: week}))
}

func releasedHistory(t *testing.T) string {
	data, err := os.ReadFile("../../cmd/mqttaudit/testdata/released/history.db")
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "history.db")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func number(t *testing.T, path, query string) (n int) {
	require.NoError(t, view(path, func(tx *sql.Tx) error { return tx.QueryRow(query).Scan(&n) }))
	return n
}

func TestTheReleasedHistoryIsMigrated(t *testing.T) {
	const rows = `SELECT (SELECT count(*) FROM subscriptions) + (SELECT count(*) FROM clients) + (SELECT count(*) FROM hours)`
	path := releasedHistory(t)
	before := number(t, path, rows)
	require.NotZero(t, before)
	require.Equal(t, 1, number(t, path, "PRAGMA user_version"), "reading changes nothing")

	r, err := Open(path, Options{})
	require.NoError(t, err)
	require.NoError(t, r.Close())
	require.Equal(t, Schema, number(t, path, "PRAGMA user_version"))
	require.Equal(t, before, number(t, path, rows))

	recordRun(t, path, model.Snapshot{End: noon, Clients: []model.Client{onSocket("laptop", "c1")}})
	require.Equal(t, "laptop", recordRun(t, path, model.Snapshot{End: noon})["c1"].ID)
}

func TestAFailedMigrationChangesNothing(t *testing.T) {
	path := releasedHistory(t)
	execute(t, path, "CREATE TABLE connections (x)")
	_, err := Open(path, Options{})
	require.ErrorContains(t, err, "connections")
	require.Equal(t, 1, number(t, path, "PRAGMA user_version"))
}
