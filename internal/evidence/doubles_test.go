package evidence_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	rt "mqttaudit/internal/testkit/readertest"
)

func TestACaptureDoublesNoClientOfAListingWithoutPorts(t *testing.T) {
	audit := func(address string, captured time.Time, lacks model.Facts) *model.Snapshot {
		store := evidence.NewStore()
		store.Source("api", evidence.Poll).List(time.Now().Add(-time.Second), evidence.Listing{
			Clients:       []evidence.Client{{ID: "laptop", Address: address, Connected: new(true)}},
			Subscriptions: []evidence.Subscription{{Client: "laptop", Filter: "site/#"}},
			Lacks:         lacks,
		})
		capture := store.Source("capture", evidence.Stream)
		capture.SeenAt(captured, "10.0.0.7:5000")
		capture.AlwaysShows(evidence.Deliveries)
		capture.Infer(captured, "10.0.0.7:5000", []evidence.Inference{{Filter: "site/a"}})
		return rt.SnapshotNow(store)
	}
	for _, address := range []string{"", "10.0.0.7"} {
		s := audit(address, time.Now(), 0)
		require.Equal(t, []string{"laptop online"}, rt.States(s))
		require.Equal(t, []string{"laptop|site/#|?"}, rt.Held(s))
		require.True(t, s.Coverage.Subscriptions.Complete)
		require.Contains(t, rt.GapCodes(s), model.SourceOmits)
		require.False(t, s.Coverage.Deliveries.Complete)
	}
	require.Len(t, audit("10.0.0.7:4999", time.Now(), 0).Clients, 2, "another connection")
	require.Len(t, audit("", time.Now(), model.Clients).Clients, 2, "a partial listing")
	require.Len(t, audit("", time.Now().Add(-time.Hour), 0).Clients, 2, "an old capture")
}
