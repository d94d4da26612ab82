package run

import (
	"context"
	"time"

	"mqttaudit/sysreader"
)

// checkpointEvery need only be far shorter than the time for which a log is kept.
const checkpointEvery = 15 * time.Minute

func (r *Run) keepCheckpoints(ctx context.Context) {
	every(ctx, checkpointEvery, 100, r.saveCheckpoint)
}

// saveCheckpoint leaves the last one in place if this run has proved nothing.
func (r *Run) saveCheckpoint() {
	for _, s := range r.sources {
		log, isLog := s.(*sysreader.Log)
		if !isLog || r.config.SaveCheckpoint == nil {
			continue
		}
		if c := log.Checkpoint(); c != nil {
			if err := r.config.SaveCheckpoint(c); err != nil {
				r.config.Notice("%v", err)
			}
		}
	}
}
