package evidence

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/model"
)

// dialSettles is how long a connection may hang before the broker gives it up and logs that, at the usual keep-alive.
const dialSettles = 2 * time.Minute

// bridgeJoin gives each piece of evidence to one bridge. Its maps have what is still unclaimed.
type bridgeJoin struct {
	*Store
	now           instant
	dials, closed map[string]bridgeWord
	states        map[string]bridgeState
	// These find an ID by its last part, which is the bridge's name unless the ID was chosen.
	closedByName, stateByName map[string]string
}

// mergedBridges lists the bridges by name. It needs the views up to date.
func (st *Store) mergedBridges(now instant) []model.Bridge {
	log := &st.bridges
	j := bridgeJoin{
		Store: st, now: now, dials: maps.Clone(log.dials), closed: maps.Clone(log.closed), states: maps.Clone(log.states),
		closedByName: byLastPart(log.closed), stateByName: byLastPart(log.states),
	}
	if st.broker.Product == "" { // one that does not name itself may announce every client so
		clear(j.states)
	}
	var list []model.Bridge
	for _, setup := range log.setups {
		list = append(list, j.outgoing(setup))
	}
	for _, setup := range j.loggedSetups() {
		list = append(list, j.outgoing(setup))
	}
	list = append(list, j.incoming(list)...)
	slices.SortStableFunc(list, func(a, b model.Bridge) int { return strings.Compare(a.Name, b.Name) })
	return list
}

func byLastPart[T any](ids map[string]T) map[string]string {
	index := map[string]string{}
	for _, id := range slices.Sorted(maps.Keys(ids)) {
		if dot := strings.LastIndexByte(id, '.'); dot >= 0 {
			index[id[dot+1:]] = id
		}
	}
	return index
}

// loggedSetups is the bridges that the log shows the broker to open, and no configuration has.
// The log dials a bridge by its name and closes it by its ID, and never gives the two together.
func (j *bridgeJoin) loggedSetups() (list []BridgeSetup) {
	var strangers []string // IDs that were chosen
	for _, id := range slices.Sorted(maps.Keys(j.closed)) {
		_, announced := j.states[j.bridges.stateIDs[id]]
		if _, named := j.dials[id[strings.LastIndexByte(id, '.')+1:]]; announced && !named {
			strangers = append(strangers, id)
		}
	}
	var names []string
	for _, name := range slices.Sorted(maps.Keys(j.dials)) {
		if j.closedByName[name] == "" && j.stateByName[name] == "" {
			names = append(names, name)
			continue
		}
		list = append(list, BridgeSetup{Bridge: model.Bridge{Name: name}, StateID: name, IDsGuessed: true})
	}
	for _, id := range strangers {
		stateID := j.bridges.stateIDs[id]
		setup := BridgeSetup{Bridge: model.Bridge{Name: stateID, Client: id}, StateID: stateID}
		if len(names) == 1 && len(strangers) == 1 {
			setup.Name = names[0]
		}
		list = append(list, setup)
	}
	if len(names) > len(strangers) { // otherwise they are those just listed
		for _, name := range names {
			list = append(list, BridgeSetup{Bridge: model.Bridge{Name: name}})
		}
	}
	return list
}

// outgoing weighs the state topic against the log, for a bridge that the broker opens.
func (j *bridgeJoin) outgoing(setup BridgeSetup) model.Bridge {
	b := setup.Bridge
	b.Outgoing = true
	stateID := setup.StateID
	if _, found := j.closed[b.Client]; setup.IDsGuessed && !found {
		b.Client = cmp.Or(j.closedByName[b.Name], b.Client)
	}
	if _, found := j.states[stateID]; setup.IDsGuessed && !found && stateID != "" {
		stateID = j.stateByName[b.Name]
	}
	state, announced := j.states[stateID]
	word := j.dials[b.Name]
	if closed := j.closed[b.Client]; closed.order > word.order {
		word = closed
	}
	delete(j.states, stateID)
	delete(j.dials, b.Name)
	delete(j.closed, b.Client)

	failed := word.event == BridgeDialFailed || word.event == BridgeLeft && b.Start != model.StartLazy
	live := word.source != nil && word.source.proof.live
	settled := live && word.event == BridgeDialling && word.source.present(j.now).sub(word.at) > dialSettles
	logIsLater := live && word.at.sub(state.changed) > clockSlack
	switch {
	case failed && (!announced || !state.up || logIsLater):
		b.Up, b.Since, b.Line = no, cmp.Or(state.changed, word.at).time(), word.line
	case announced && !state.up && (settled || b.Start == model.StartLazy):
		// A lazy bridge rests. For another, the log would show a failure, so some client wrote the 0.
	case announced:
		b.Up, b.Since, b.Line = new(state.up), state.changed.time(), state.line
	case settled:
		b.Up, b.Since, b.Line = yes, word.at.time(), word.line
	}
	return b
}

// incoming is the other brokers' bridges: the clients that say so, and the state topics that are left.
func (j *bridgeJoin) incoming(outgoing []model.Bridge) (list []model.Bridge) {
	ids := map[string]bool{}
	for id := range j.states {
		ids[id] = true
	}
	for id := range j.bridges.incoming {
		ids[id] = true
	}
	for _, e := range j.clients.list {
		if e.view != nil && e.view.session != nil && e.view.session.Bridge && !j.isBridge(e.name) && !j.bridges.opened[e.name] {
			ids[e.name] = true
		}
	}
	for _, b := range outgoing {
		delete(ids, b.Client)
	}
	for id := range ids {
		if e := j.clients.byName[id]; e == nil || !j.isOwn(e) {
			list = append(list, j.incomingBridge(id))
		}
	}
	return list
}

// incomingBridge believes the client's own connection before the state topic, which anyone may write.
func (j *bridgeJoin) incomingBridge(id string) model.Bridge {
	b := model.Bridge{Name: id, Client: id}
	state, announced := j.states[id]
	word, logged := j.bridges.incoming[id]
	session := new(model.Session)
	if e := j.clients.byName[id]; e != nil && e.view != nil && e.view.session != nil {
		session = e.view.session
	}
	switch {
	case session.Connected != nil && (j.confirmed(id) || !announced || state.up == *session.Connected):
		b.Up, b.Since = session.Connected, session.Since
		if logged && session.Online() == (word.event == BridgeJoined) {
			b.Line = word.line
		} else if announced && state.up == session.Online() {
			b.Line = state.line
		}
	case logged && word.event == BridgeLeft && (!state.up || word.source.proof.live):
		b.Up, b.Since, b.Line = no, word.at.time(), word.line
	case announced:
		b.Up, b.Since, b.Line = new(state.up), state.changed.time(), state.line
		b.Unconfirmed = true
	}
	return b
}

// confirmed reports whether a live source would have seen a client come or go since its last word of it.
func (st *Store) confirmed(name string) bool {
	e := st.clients.byName[name]
	return e.view.socket != nil || slices.ContainsFunc(e.all(), func(r *record) bool {
		return r.connected != nil && r.source.confirms(&r.claim, SessionEvents)
	})
}
