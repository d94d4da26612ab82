package modelbroker

import (
	"fmt"
	"math/rand/v2"
)

// There are few names, so that one thing often takes the place of another and the counts stay the same.
var (
	IDs     = []string{"laptop", "historian", "hmi", "line 2"}
	filters = []string{"site/#", "site/a/+", "cmd/x", "$share/g/site/#", Forbidden}
	logins  = []Login{{Clean: true}, {Keeps: true}, {V5: true, Clean: true}, {V5: true, Keeps: true}, {V5: true, Clean: true, Keeps: true}, {V5: true}}
)

// Action is what a client does.
type Action int

// The actions.
const (
	Connect Action = iota
	Disconnect
	Subscribe
	Unsubscribe
	Expire
)

// Step is one thing that happens to one client.
type Step struct {
	Action Action
	ID     string
	Login  Login
	Filter string
}

// RandomStep picks a step that is possible now.
func (b *Broker) RandomStep(r *rand.Rand) Step {
	step := Step{ID: IDs[r.IntN(len(IDs))], Login: logins[r.IntN(len(logins))], Filter: filters[r.IntN(len(filters))]}
	held := b.Filters(step.ID)
	switch n := r.IntN(10); {
	case !b.Online(step.ID) && b.sessions[step.ID] != nil && n == 0:
		step.Action = Expire
	case !b.Online(step.ID) || n == 0:
		step.Action = Connect
	case n <= 2:
		step.Action = Disconnect
	case n <= 5 && held != nil:
		step.Action, step.Filter = Unsubscribe, held[r.IntN(len(held))]
	default:
		step.Action = Subscribe
	}
	return step
}

// Apply takes a step.
func (b *Broker) Apply(s Step) {
	switch s.Action {
	case Connect:
		b.Connect(s.ID, s.Login)
	case Disconnect:
		b.Disconnect(s.ID)
	case Subscribe:
		b.Subscribe(s.ID, s.Filter)
	case Unsubscribe:
		b.Unsubscribe(s.ID, s.Filter)
	case Expire:
		b.Expire(s.ID)
	}
}

func (s Step) String() string {
	switch s.Action {
	case Connect:
		return fmt.Sprintf("%s connects with %+v", s.ID, s.Login)
	case Disconnect:
		return s.ID + " disconnects"
	case Subscribe:
		return s.ID + " subscribes to " + s.Filter
	case Unsubscribe:
		return s.ID + " unsubscribes from " + s.Filter
	}
	return s.ID + " expires"
}

// LeavesDoubt reports whether the step starts an MQTT 5 session whose fate no log will tell. Only a count soon after its end does.
func (s Step) LeavesDoubt() bool {
	return s.Action == Connect && s.Login.V5 && (s.Login.Keeps || !s.Login.Clean)
}
