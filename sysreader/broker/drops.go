package broker

import (
	"strconv"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
)

// DropCounter returns a function that adds up how several nodes' counts of dropped messages rise, where those
// are not retained. A count says nothing of the audit's time until it has come twice.
func (l *Listener) DropCounter() func(Message) {
	latest := map[string]int64{}
	var risen int64
	lostAt := l.LostAt
	return func(m Message) {
		n, err := strconv.ParseInt(m.Payload, 10, 64)
		if err != nil || n < 0 || m.Retained {
			return
		}
		if !l.LostAt.Equal(lostAt) { // the source has forgotten its counts
			lostAt, risen = l.LostAt, 0
			clear(latest)
		}
		old, known := latest[m.Topic]
		if known || len(latest) < MaxRemembered {
			latest[m.Topic] = n
		}
		if !known {
			return
		}
		if n < old { // the node has restarted
			old = 0
		}
		l.Source.Count(evidence.Reading{Stat: model.StatDropped, Value: risen})
		risen += n - old
		l.Source.Tick()
		l.Source.Count(evidence.Reading{Stat: model.StatDropped, Value: risen})
	}
}
