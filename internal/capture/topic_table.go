package capture

import (
	"time"

	"mqttaudit/rates"
)

// topicTable is what was published, to compare deliveries with.
type topicTable struct {
	ids          map[string]int32
	topics       []published
	bytes, pairs int
	full         bool
}

type published struct {
	name        string
	messages    int
	first, last time.Time // of a publish, or of a delivery to anyone
	qos         rates.QoSSet
	by          *conn // the last publisher
	refused     bool
	delivered   bool // to anyone, which shows that the broker accepts it
}

// delivery is what one connection received on one topic.
type delivery struct {
	messages int32
	qos      byte // the highest
}

// note returns a topic's index, or -1 if there is no room for it.
func (t *topicTable) note(name []byte, at time.Time) int32 {
	id, ok := t.ids[string(name)]
	if !ok {
		if len(t.topics) == maxTopics || t.bytes > maxTopicBytes {
			t.full = true
			return -1
		}
		id = int32(len(t.topics))
		t.bytes += len(name)
		t.topics = append(t.topics, published{name: string(name), first: at})
		t.ids[t.topics[id].name] = id
	}
	t.topics[id].last = at
	return id
}
