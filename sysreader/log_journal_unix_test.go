//go:build unix

package sysreader

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/snapshot"
)

// The journal here is slow to start, has dropped lines, and stays open.
const fakeJournalctl = `#!/bin/sh
[ "$1" = --unit=mosquitto.service ] || exit 0
case "$*" in *--follow) sleep 1;; esac
echo '2026-01-02T10:00:00.000001+0000 vm mosquitto[8]: 1767348000: mosquitto version 2.0.11 starting'
echo '2026-01-02T10:00:01.000001+0000 vm systemd-journald[2]: Suppressed 90 messages from mosquitto.service'
echo '2026-01-02T10:00:02.000001+0000 vm mosquitto[8]: 1767348002: New client connected from 10.0.0.9:4000 as laptop (p2, c1, k60).'
case "$*" in *--follow) exec sleep 600;; esac
`

func TestJournal(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "journalctl"), []byte(fakeJournalctl), 0o700))
	t.Setenv("PATH", folder+":"+os.Getenv("PATH"))
	for _, live := range []bool{false, true} {
		store := evidence.NewStore()
		log, err := OpenLog(store, LogOptions{Paths: []string{"journal:mosquitto.service"}, Live: live})
		require.NoError(t, err)
		require.NoError(t, log.Load(t.Context()))
		seen := snapshot.Take(store, snapshot.Options{})
		log.Close()
		require.NotNil(t, seen.Client("laptop"))
		require.True(t, seen.Coverage.HasGap(model.SourceFailed))
	}
	_, err := OpenLog(evidence.NewStore(), LogOptions{Paths: []string{"journal:other.service"}})
	require.ErrorContains(t, err, "no line of other.service")
}
