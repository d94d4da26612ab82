package evidence_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	rt "mqttaudit/internal/testkit/readertest"
)

func TestAVagueRefusalGivesWayToItsTwin(t *testing.T) {
	at := time.Now().Add(-time.Hour)
	noFilter := evidence.SubscribeRefusal{Client: "hmi", Filter: model.FilterNotLogged}
	noClient := evidence.SubscribeRefusal{Client: "10.0.0.1:5", Filter: "a/#", Nameless: true}
	neither := evidence.SubscribeRefusal{Client: model.ClientNotLogged, Filter: model.FilterNotLogged, Nameless: true}
	for name, c := range map[string]struct {
		logged []evidence.SubscribeRefusal
		later  time.Duration
		want   int
	}{
		"no filter":      {[]evidence.SubscribeRefusal{noFilter}, 0, 1},
		"no client":      {[]evidence.SubscribeRefusal{noClient}, 0, 1},
		"neither":        {[]evidence.SubscribeRefusal{neither}, 0, 1},
		"one more":       {[]evidence.SubscribeRefusal{neither, neither}, 0, 2},
		"another time":   {[]evidence.SubscribeRefusal{neither}, time.Minute, 2},
		"another client": {[]evidence.SubscribeRefusal{{Client: "plc", Filter: model.FilterNotLogged}}, 0, 2},
		"another filter": {[]evidence.SubscribeRefusal{{Client: "10.0.0.1:5", Filter: "b", Nameless: true}}, 0, 2},
	} {
		store := evidence.NewStore()
		store.Source("capture", evidence.Stream).SubscribeRefused(at, evidence.SubscribeRefusal{Client: "hmi", Filter: "a/#"})
		log := store.Source("log", evidence.Stream)
		for _, refusal := range c.logged {
			log.SubscribeRefused(at.Add(c.later), refusal)
		}
		refusals := rt.Refusals(rt.OnOwnClock(store))
		require.Contains(t, refusals, "hmi|a/#", name)
		require.Len(t, refusals, c.want, name)
	}
}
