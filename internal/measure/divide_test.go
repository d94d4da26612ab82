package measure

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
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
	require.Equal(t, []model.BranchTotal{{Filter: "site/north/a/#", Topics: 1, Sum: one}, {Filter: "site/north/b/#", Topics: 1, Sum: one}}, got)
}
