package flashmq_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/access"
	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
	rt "mqttaudit/internal/testkit/readertest"
	"mqttaudit/sysreader"
	"mqttaudit/sysreader/broker"
)

func TestTheACLFileIsReadAnewOnceTheBrokerIsKnown(t *testing.T) {
	store := evidence.NewStore()
	place := broker.ConfigPlace{ACL: bt.WriteFile(t, "acl", "user hmi\ntopic read #\npattern deny secret/#\n")}
	refresh := sysreader.WatchRules(store.Source("access rules", evidence.Poll), place)
	secret := func() access.Extent {
		refresh()
		answer, known := rt.SnapshotNow(store).Rules.Read(&model.Session{ID: "hmi-2", User: "hmi"}, "secret/#")
		require.True(t, known)
		return answer.Extent
	}
	require.Equal(t, access.All, secret())
	rt.ReplayInto(t, store, recording)
	require.Equal(t, access.None, secret())

	_, err := rt.SnapshotNow(store).Rules.OnlyFile()
	require.ErrorContains(t, err, "in another way than Mosquitto", "a draft in Mosquitto's way could break it")
}
