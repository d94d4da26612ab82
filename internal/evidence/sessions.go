package evidence

import (
	"strings"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

// maxFormerAddresses is how many of a client's past addresses can name a connection in a capture.
const maxFormerAddresses = 4

var yes, no = new(true), new(false)

// Connected states that a client connected, with this Clean flag.
func (s *Source) Connected(stamp time.Time, c Client, clean bool) {
	s.lock()
	defer s.unlock()
	s.report(Connects, c.Name(), "", stamp)
	at := s.date(stamp)
	r := s.edit(c.Name())
	if r.online() || c.TookOver {
		r.noteTakeover(at)
	}
	if r.online() {
		r.disconnect(at)
	}
	switch {
	case clean:
		r.clear(at)
		r.sessionEpoch = s.watch.epoch
	case r.status == ended: // there is no session to resume, if the source has watched since
		r.sessionEpoch = r.epoch
	case r.status != held, !r.keepsSession(): // a restored session with no expiry is counted, but not resumed
		r.doubtFilters(at)
	}
	r.describe(c)
	r.anonymous, r.port = c.ID != "" && c.User == "", s.portOf(c)
	r.hold(s, SessionEvents, at)
	r.connected, r.since = yes, at
	r.connectionEpoch = s.watch.epoch
	r.clean, r.resumes = clean, !clean
	if r.extra != nil {
		r.extra.dropping, r.extra.droppingSince = false, 0
		r.extra.replayed = false
		r.extra.resubscribes = nil
	}
}

func (r *record) describe(c Client) {
	if r.address != "" && r.address != c.Address && r.source.kind == Stream {
		x := r.more()
		x.formerAddresses = append(x.formerAddresses[max(0, len(x.formerAddresses)-maxFormerAddresses+1):], r.address)
	}
	r.nameless = c.ID == ""
	r.address = strings.Clone(c.Address)
	r.user, r.anonymous = strings.Clone(c.User), false
	r.protocol = c.Protocol
	r.bridge = c.Bridge
	r.persistent = c.Persistent
}

func (r *record) noteTakeover(at instant) {
	x := r.more()
	if at.sub(x.takenOver) > model.TakeoverGap {
		x.takeovers = 0
	}
	x.takeovers++
	x.takenOver = at
}

// TakenOver states that a connect threw another connection off, in a source that does not report connects.
func (s *Source) TakenOver(stamp time.Time, name string) {
	s.lock()
	defer s.unlock()
	at := s.date(stamp)
	r := s.active(name, at)
	s.store.touch(r.entry)
	r.noteTakeover(at)
}

// Arrived states that a client connected, with a Clean flag that is not known.
func (s *Source) Arrived(stamp time.Time, id, address string) {
	s.lock()
	defer s.unlock()
	s.report(Connects, id, "", stamp)
	at := s.date(stamp)
	r := s.active(id, at)
	r.since, r.address, r.persistent = at, strings.Clone(address), nil
}

// Resumed states whether the broker had a session for a client that has just connected.
func (s *Source) Resumed(stamp time.Time, name string, present bool) {
	s.lock()
	defer s.unlock()
	r := s.find(name)
	if r == nil || !r.resumes {
		return
	}
	s.store.touch(r.entry)
	if !present {
		r.clear(s.date(stamp))
		r.sessionEpoch = s.watch.epoch
	}
	for _, f := range r.filters.list {
		if f.status == likely && f.resumable {
			f.status = held
		}
	}
}

// Disconnected states that a client's connection ended.
func (s *Source) Disconnected(stamp time.Time, name string) { s.Left(stamp, name, "") }

func (r *record) disconnect(at instant) {
	r.leaveRefusals(at)
	r.farewell = nil
	r.doubtLogin()
	r.connected, r.since, r.at = no, at, at
	if r.epoch != 0 {
		r.epoch = r.source.watch.epoch
	}
	switch {
	case r.keepsSession() && r.status == held:
	case r.persistent != nil && !*r.persistent:
		r.end(at)
	case r.resumes || r.keepsSession(): // a log does not give an MQTT 5 session's expiry, so go by the Clean flag
		r.status = likely
	default:
		r.status = unlikely
	}
}

// doubtLogin is for a client that may have connected anew, and in another way, while the source was not watching.
func (r *record) doubtLogin() {
	if from, _ := r.source.watch.start(Connects); r.epoch >= from || r.epoch == 0 {
		return
	}
	r.resumes = r.resumes || r.keepsSession()
	r.clean, r.persistent = false, nil
}

// end records that the session is over.
func (r *record) end(at instant) {
	r.clear(at)
	r.status, r.epoch, r.at = ended, r.source.watch.epoch, at
}

// clear ends all of a session's subscriptions.
func (r *record) clear(at instant) {
	r.cleared = at
	if r.status != held && r.offline() { // they probably ended when it left
		at = r.since
	}
	for _, f := range r.filters.list {
		f.lower(ended, at)
		f.unsubscribed = false
	}
	if r.extra != nil {
		r.extra.unexplained = nil
	}
}

// doubtFilters is for a client that is back, to a session that may not have waited for it.
func (r *record) doubtFilters(at instant) {
	for _, f := range r.filters.list {
		if f.status == held {
			f.lower(likely, at)
			f.resumable = true
		} else {
			f.resumable = false
		}
	}
}

// restart ends the connection, and doubts the session.
func (r *record) restart(at instant, start Start) {
	if r.status == ended {
		return
	}
	r.source.store.touch(r.entry)
	if !r.offline() && r.status == held {
		r.disconnect(at)
	}
	r.connected = no
	if start.SavesLittle && r.clean {
		r.end(at)
	}
	r.lower(likely, at)
	for _, f := range r.filters.list {
		if start.SavesLittle && isShared(f.text) {
			f.lower(ended, at)
		} else if isShared(f.text) {
			f.lower(likely, at)
		}
	}
}

func isShared(filter string) bool {
	group, _ := topic.Split(filter)
	return group != "" && strings.HasPrefix(filter, "$share/")
}

// Expired states that the broker discarded a session.
func (s *Source) Expired(stamp time.Time, name string) {
	s.lock()
	defer s.unlock()
	at := s.date(stamp)
	r := s.edit(name)
	r.end(at)
	r.persistent = no
	r.disconnect(at)
	s.noteEnd()
}

// KeepsSession states that a client's session outlives its connection.
func (s *Source) KeepsSession(name string) {
	s.lock()
	defer s.unlock()
	s.edit(name).persistent = yes
}

// Seen states that a client is connected, though its connect may not have been in sight.
func (s *Source) Seen(stamp time.Time, name string) {
	s.lock()
	defer s.unlock()
	s.active(name, s.date(stamp))
}

// SeenAt states that there is a connection from an address, whose client ID is not known.
func (s *Source) SeenAt(stamp time.Time, address string) {
	s.lock()
	defer s.unlock()
	r := s.active(address, s.date(stamp))
	r.nameless, r.address = true, r.entry.name
}

// active returns the record of a client that has just done something.
func (s *Source) active(name string, at instant) *record {
	r := s.find(name)
	if r != nil && r.online() && r.status == held && r.epoch == s.watch.epoch && r.at >= s.floor() {
		r.at = at // the usual case, which changes no view
		return r
	}
	r = s.edit(name)
	if !r.online() && r.bridge && s.store.bridges.opened[name] { // no line tells of its connect
		r.connected, r.since = yes, 0
	}
	if !r.online() { // its connect was missed, and may have begun a new session
		for _, f := range r.filters.list {
			f.lower(likely, at)
		}
		r.connected, r.since = yes, 0
		r.sessionEpoch, r.connectionEpoch = 0, 0
		r.clean, r.resumes, r.persistent = false, false, nil
	}
	r.doubtLogin()
	r.hold(s, SessionEvents, at)
	return r
}

// Own states that an ID is the auditor's, before any other source can name it.
func (s *Source) Own(id string) {
	s.lock()
	defer s.unlock()
	r := s.edit(id)
	r.began, r.at = instantNow(), instantNow()
}

// Dropping states that the broker drops messages for a client, online or not.
func (s *Source) Dropping(stamp time.Time, name string) {
	s.lock()
	defer s.unlock()
	at := s.date(stamp)
	r := s.edit(name)
	r.doubtLogin()
	r.hold(s, SessionEvents, at)
	r.more().dropping = true
	r.more().droppingSince = at
}

// Connection is what a source knows of a client's connection.
type Connection struct {
	Address, Protocol string
	// Known is set if it has met the client, and Online unless it saw the client leave.
	Known, Online bool
	Bridge        bool
}

// Connection looks a client up, without allocating.
func (s *Source) Connection(name string) Connection {
	s.lock()
	defer s.unlock()
	r := s.find(name)
	if r == nil {
		return Connection{}
	}
	return Connection{Address: r.address, Protocol: r.protocol, Known: r.known(), Online: !r.offline(), Bridge: r.bridge}
}

// Captured states what a capture has seen of a client so far. The protocol may be empty.
func (s *Source) Captured(name, protocol string, w model.Wire) {
	s.lock()
	defer s.unlock()
	r := s.edit(name)
	r.more().wire = &w
	if r.protocol == "" {
		r.protocol = protocol
	}
}

// Wire returns what was last Captured of a client, or nil.
func (s *Source) Wire(name string) *model.Wire {
	s.lock()
	defer s.unlock()
	if r := s.find(name); r != nil && r.extra != nil {
		return r.extra.wire
	}
	return nil
}
