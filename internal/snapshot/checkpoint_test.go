package snapshot_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	mb "mqttaudit/internal/testkit/modelbroker"
)

// endRun keeps what the audit has proved, some steps after its last mark, and forgets all else.
func (w *world) endRun() {
	w.steps(4)
	w.wait(time.Second)
	if w.chance(2) {
		w.tick()
		w.wait(time.Second)
	}
	if c := w.log.Checkpoint(); c != nil {
		w.tell("checkpoint: %+v", *c)
		w.checkpoint = c
	}
	w.broker.Disconnect(auditor)
	w.lose()
	w.store = evidence.NewStore()
}

func TestACheckpointOutlastsTheLogAndStaysTrue(t *testing.T) {
	const types = mb.AllTypes &^ mb.Debug
	carried, runs := 0, 0
	eachHistory(t, func(w *world) {
		w.noShared, w.broker.Types = w.chance(2), types
		w.startBroker()
		w.follow(w.path)
		for day := range 5 {
			w.startAudit()
			s := w.check(!w.chance(5))
			old := func(sub model.Subscription) bool { return !sub.Self }
			if day >= 2 && s.Coverage.Subscriptions.Complete && slices.ContainsFunc(s.Subscriptions, old) {
				carried++
			}
			runs++
			w.steps(6)
			w.check(true)
			w.endRun()
			w.rotate(types)
			w.steps(4)
			switch w.random.IntN(8) {
			case 0:
				w.restart(w.chance(2))
			case 1:
				w.broker.Reload(w.randomTypes())
				w.swap()
				w.broker.Reload(types)
			case 2:
				w.swap()
				w.rotate(types)
			}
			w.steps(2)
			w.follow(w.path, w.rotated(1))
		}
	})
	t.Logf("subscriptions were complete in %d of %d runs, with the broker's start rotated away", carried, runs)
	require.Greater(t, carried, runs/10)
}
