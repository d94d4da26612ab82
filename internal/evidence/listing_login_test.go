package evidence_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/evidence"
	rt "mqttaudit/internal/testkit/readertest"
)

func TestALoginOutlastsOneListingThatLacksItsConnection(t *testing.T) {
	store := evidence.NewStore()
	api := store.Source("api", evidence.Poll)
	loginAfter := func(c evidence.Client) string {
		api.List(time.Now(), evidence.Listing{Clients: []evidence.Client{c}})
		return rt.SnapshotNow(store).Client("hmi").User
	}
	require.Equal(t, "app", loginAfter(evidence.Client{ID: "hmi", User: "app", Address: "10.0.0.7:5000"}))
	require.Equal(t, "app", loginAfter(evidence.Client{ID: "hmi"}))
	require.Empty(t, loginAfter(evidence.Client{ID: "hmi"}))
}
