package run

import (
	"runtime/debug"
	"sync"
)

// By default the heap doubles between collections. On a large site nearly all
// of it is tables that stay, so collecting garbage early saves almost half.
const (
	// The topics' tables hold no pointers, so a collection costs little.
	manyTopics      = 100_000
	topicsGCPercent = 10
	// The clients' tables have to be traced each time, so they get more room.
	manyClients      = 50_000
	clientsGCPercent = 15
	// Evidence that is read once is judged without a rest, and a capture leaves its own tables behind as garbage.
	filesGCPercent = 40
)

// gcPercent is the process's setting, which is only ever lowered.
var gcPercent = struct {
	sync.Mutex
	value int
}{value: 100}

// fitCollector suits the garbage collector to the size of the site.
func (r *Run) fitCollector() {
	switch {
	case r.config.Live && r.Meter.Counter.Topics() > manyTopics:
		collectEarly(topicsGCPercent)
	case !r.config.Live && r.store.Clients() > manyClients:
		limitOnce.Do(func() { keepWithin(int64(r.store.Clients()) * roomForEachClient) })
	case r.store.Clients() > manyClients:
		collectEarly(clientsGCPercent)
	case r.Meter.Counter.Topics() > manyTopics:
		collectEarly(filesGCPercent)
	}
}

// collectEarly lets the heap grow by at most a percentage between collections.
func collectEarly(percent int) {
	gcPercent.Lock()
	defer gcPercent.Unlock()
	if percent < gcPercent.value {
		gcPercent.value = percent
		debug.SetGCPercent(percent)
	}
}
