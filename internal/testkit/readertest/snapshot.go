// Package readertest feeds a broker's topics, log and admin API to sysreader, and lists what comes out.
package readertest

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/snapshot"
	"mqttaudit/sysreader/broker"
)

// Sample reads a recording from a real broker or, if its name says
// "constructed", a reply written from the broker's schema.
func Sample(t testing.TB, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

// Lines returns the lines of a file.
func Lines(t testing.TB, path string) []string {
	return strings.Split(strings.TrimSuffix(Sample(t, path), "\n"), "\n")
}

// SnapshotNow takes a snapshot of a live audit.
func SnapshotNow(store *evidence.Store) *model.Snapshot {
	return snapshot.Take(store, snapshot.Options{Start: time.Now(), Now: time.Now()})
}

// OnOwnClock takes a snapshot at the end of the evidence.
func OnOwnClock(store *evidence.Store) *model.Snapshot {
	from, through := store.Period()
	return snapshot.Take(store, snapshot.Options{Start: from, Now: through})
}

// Held lists the subscriptions as CLIENT|FILTER|QOS.
func Held(s *model.Snapshot) (out []string) {
	for _, sub := range s.Subscriptions {
		out = append(out, fmt.Sprintf("%s|%s|%s", sub.Client, sub.Filter, sub.QoSLabel()))
	}
	return out
}

// SortedHeld is Held in alphabetical order.
func SortedHeld(s *model.Snapshot) []string { return slices.Sorted(slices.Values(Held(s))) }

// States lists the clients as "NAME STATE".
func States(s *model.Snapshot) (out []string) {
	for _, c := range s.Clients {
		out = append(out, c.Name()+" "+c.State())
	}
	return out
}

// Refusals lists the refused subscribes as CLIENT|FILTER.
func Refusals(s *model.Snapshot) (out []string) {
	for _, r := range s.Refusals {
		out = append(out, r.Client+"|"+r.Filter)
	}
	return out
}

// RefusalsWithCodes lists them as CLIENT|FILTER|CODE.
func RefusalsWithCodes(s *model.Snapshot) (out []string) {
	for _, r := range s.Refusals {
		out = append(out, fmt.Sprintf("%s|%s|%v", r.Client, r.Filter, r.Code))
	}
	return out
}

// GapCodes lists the gaps by code.
func GapCodes(s *model.Snapshot) (codes []model.GapCode) {
	for _, g := range s.Coverage.Gaps {
		codes = append(codes, g.Code)
	}
	return codes
}

// RequireSane checks what no input may break.
func RequireSane(t *testing.T, s *model.Snapshot) {
	for _, sub := range s.Subscriptions {
		require.NotEmpty(t, sub.Client)
		require.Equal(t, sub.QoS, broker.GrantedQoS(sub.QoS))
	}
	_, err := json.Marshal(s)
	require.NoError(t, err)
}
