package evidence

import "mqttaudit/internal/model"

// Recall states what an earlier run knew of a socket that is open, and is provably the
// same connection. It holds until that closes. A connection cannot change its client, so
// that is confirmed. A filter may have changed unseen, so it is only presumed.
func (s *Source) Recall(socketName string, was model.Remembered) {
	s.lock()
	defer s.unlock()
	t := &s.store.clients.sockets
	k := t.byName[socketName]
	if k == nil {
		return
	}
	t.memory = s
	s.extendTo(k.read)
	k.since = instantOf(was.Since)
	if was.ID != "" {
		k.recalled = s.recallClient(k, was)
	}
	for _, old := range was.Filters {
		if old.Confidence != "" {
			k.inferences = append(k.inferences, Inference{Filter: old.Filter, Narrowest: old.Narrowest, QoS: old.QoS, Confidence: old.Confidence})
			k.inferredAt, k.inferredBy = earliest(k.inferredAt, instantOf(old.Since)), s
		} else if k.recalled != nil {
			f := k.recalled.filter(old.Filter)
			f.claim = claim{status: held, at: instantOf(was.Seen)}
			f.qos, f.since, f.sinceExact = old.QoS, instantOf(old.Since), old.SinceExact
		}
	}
}

func (s *Source) recallClient(k *socket, was model.Remembered) *record {
	r := s.edit(was.ID)
	r.describe(Client{ID: was.ID, Address: k.Name, User: was.User, Protocol: was.Protocol, Bridge: was.Bridge, Persistent: was.Persistent})
	r.hold(s, SessionEvents, instantOf(was.Seen))
	r.at = k.read
	r.connected, r.since = yes, instantOf(was.Since)
	return r
}

// recalls reports whether the source's records are of connections that are still open.
func (s *Source) recalls() bool { return s.store.clients.sockets.memory == s }
