package model

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/wire"
	"mqttaudit/rates"
)

func TestDivideIgnoresATickBetweenItsPasses(t *testing.T) {
	meter := rates.NewMeter(10)
	publish := func(name string) {
		meter.Counter.Add([]wire.Publish{{Topic: []byte(name)}}, false)
		meter.Tick(time.Unix(1e9, 0), time.Second)
	}
	publish("site/north/a/flow")
	publish("site/north/b/flow")
	view := meter.View(nil)
	got := Divide(func(yield func(rates.Topic) bool) {
		view.Topics()(yield)
		publish("x") // shorter than the prefix that the others share
	}, 5)
	one := rates.Sum{Messages: 1}
	require.Equal(t, []BranchTotal{{"site/north/a/#", 1, one}, {"site/north/b/#", 1, one}}, got)
}
