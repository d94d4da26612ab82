package sockets

import (
	"slices"
	"time"

	"mqttaudit/internal/infer"
	"mqttaudit/internal/model"
)

// clients lists those that have a connection, by its name.
func (a *attribution) clients() map[string]infer.Client {
	return infer.Clients(a.source.Store, func(s *model.Session) bool { return s.Socket != nil })
}

// statement is what has been said of a connection.
type statement struct {
	infer.Statement
	at time.Time // the start of the last round that looked at it
}

// keepStatements has one statement for each open connection, and no others.
func (a *attribution) keepStatements(open []series) {
	kept := make(map[uint64]*statement, len(open))
	for _, s := range open {
		if kept[s.Cookie] = a.stated[s.Cookie]; kept[s.Cookie] == nil {
			kept[s.Cookie] = new(statement)
		}
	}
	a.stated = kept
}

func (a *attribution) state(s series, c infer.Client, r infer.Result, in infer.Sight, since time.Time) {
	said := a.stated[s.Cookie]
	said.Update(infer.Subject{Client: c, Peer: s.Name, Backlogged: s.Queued >= highBacklog, Young: s.first > 0}, r, in)
	e := a.source.evidence
	e.Infer(since, s.Name, said.Inferences)
	e.Publishes(s.Name, said.Publishes)
	e.Carries(since, s.Name, r.Carried)
	e.PublishesNamed(s.Name, r.Published.Named())
	e.Explained(s.Name, r.Sent.Explained)
}

func (a *attribution) stateGaps() {
	var all []*infer.Statement
	for _, said := range a.stated {
		all = append(all, &said.Statement)
	}
	a.gaps.State(a.source.evidence, slices.Values(all))
}
