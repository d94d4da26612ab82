package evidence

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/model"
)

const (
	// intakeWindow is how far back the broker's count is compared with the auditor's, so that a mended fault passes.
	intakeWindow = time.Minute
	// inTransit is how much later a message may reach the auditor than the count that has it.
	inTransit = 100 * time.Millisecond
	// leastPublish is the fewest bytes by which a PUBLISH outweighs its answer, and more than a ping does.
	leastPublish = 8
	// sendingGap is the longest pause in a run of publishes on a socket.
	sendingGap = 5 * time.Minute
)

// datedFlow is a flow, and when it came.
type datedFlow struct {
	flow
	at instant
}

// noteFlow keeps the flows of the last intakeWindow, and two at least.
func (c *counts) noteFlow(f flow) {
	now := instantNow()
	if n := len(c.recent); n > 0 && f.received < c.recent[n-1].received { // the broker has restarted
		c.recent = nil
	}
	c.recent = append(c.recent, datedFlow{f, now})
	for len(c.recent) > maxBacklogs || len(c.recent) > 2 && now.sub(c.recent[1].at) >= intakeWindow {
		c.recent = c.recent[1:]
	}
}

func (st *Store) intake(now instant) (i model.Intake) {
	for _, s := range st.sources {
		i.Logged = i.Logged || s.refusals.logsDenials && s.watch.shown.has(Deliveries) && (s.proof.live || st.probe == nil)
		flows := s.counts.recent
		if len(flows) < 2 || !s.counts.ticking(now) {
			continue
		}
		first, last := flows[0], flows[len(flows)-1]
		counted, period := last.counted-first.counted, max(last.at.sub(first.at), inTransit)
		i.Missing = new(max(0, last.received-first.received-counted))
		i.Seconds = period.Seconds()
		i.Noise = int64(math.Ceil(float64(counted) * inTransit.Seconds() / i.Seconds))
	}
	return i
}

// surplus follows by how much a connection's incoming bytes exceed its outgoing ones.
type surplus struct {
	streak
	// Only a new highest value counts, as an acknowledgement can come a reading after its message.
	highest, atFirst int64
	highestAt        instant
}

// WeighSenders notes which connections have sent more than they were sent. It is for calling once a second.
func (st *Store) WeighSenders() {
	st.mu.Lock()
	defer st.mu.Unlock()
	sockets := st.clients.sockets.byName
	maps.DeleteFunc(st.surpluses, func(k *socket, _ *surplus) bool { return k.read != st.clients.sockets.read })
	if st.surpluses == nil {
		st.surpluses = map[*socket]*surplus{}
	}
	for _, k := range sockets {
		bytes := int64(k.Counters.ReceivedBytes - k.Counters.SentBytes)
		if s := st.surpluses[k]; s != nil {
			s.note(bytes, k.read)
		} else {
			st.surpluses[k] = &surplus{highest: bytes, highestAt: k.read}
		}
	}
}

func (s *surplus) note(bytes int64, at instant) {
	if bytes >= s.highest+leastPublish {
		s.add(at, sendingGap)
		if s.count == 1 {
			s.atFirst = bytes
		}
	}
	if bytes > s.highest || at.sub(s.highestAt) > sendingGap {
		s.highest, s.highestAt = bytes, at
	}
}

// senders lists the heaviest first. It needs the views up to date.
func (st *Store) senders() (list []model.Sender) {
	const fewTimes = 3 // a login and its subscribes take no more than two
	for _, e := range st.clients.sockets.shown {
		if e.view == nil || e.view.session == nil || e.view.session.Self {
			continue
		}
		if s := st.surpluses[e.view.socket]; s != nil && s.count >= fewTimes {
			rate := float64(s.highest-s.atFirst) / s.last.sub(s.first).Seconds()
			list = append(list, model.Sender{Session: e.view.session, Times: s.count, Last: s.last.time(), PauseSeconds: s.pause.Seconds(), Rate: rate})
		}
	}
	slices.SortFunc(list, func(a, b model.Sender) int {
		return cmp.Or(cmp.Compare(b.Rate, a.Rate), strings.Compare(a.Name(), b.Name()))
	})
	return list
}
