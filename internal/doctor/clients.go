package doctor

import (
	"fmt"
	"slices"
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

const maxNamed = 20

// blinding is the gaps that would hide a new subscribe too.
var blinding = []model.GapCode{model.NoSubscribes, model.NoUnsubscribes, model.NeverMarked, model.MarkMissing}

const (
	missesMessages = "A client with a clean session misses messages while it is away, so choose a quiet time."
	discardsQueue  = " A clean start discards a client's queued messages, so let it catch up first."
	staysUp        = " The broker stays up."
)

// subscribeAgain follows a change of the log types.
func subscribeAgain(r *model.Result) *Step {
	var names, keepers []string
	for _, c := range r.Clients {
		if !c.Self && !c.Gone && !c.Offline() {
			names = append(names, c.Name())
			if c.Persistent != nil && *c.Persistent {
				keepers = append(keepers, c.Name())
			}
		}
	}
	step := &Step{Do: "Restart each client that belongs, one at a time, so that the log shows its filters.", Cost: missesMessages}
	if names != nil {
		step.Do += fmt.Sprintf(" Connected now: %s.", show.List(names, maxNamed))
	}
	if _, sharedCounted := r.Broker.Counters[model.StatShared]; sharedCounted {
		step.Do += " One that resumes its session without subscribing needs one clean start: connect it once with its clean session setting on."
	} else {
		step.Do += " One that keeps its session needs one clean start: connect it once with its clean session setting on, and then as usual."
	}
	if keepers != nil {
		step.Do += fmt.Sprintf(" Sessions are kept for %s.", show.List(keepers, maxNamed))
	}
	step.Cost += discardsQueue + staysUp
	return step
}

// reconnectClients is for connections and sessions that are older than the evidence.
func reconnectClients(r *model.Result) *Step {
	blind := slices.ContainsFunc(blinding, r.Coverage.HasGap)
	if blind || !r.Coverage.Connects.Complete || len(r.Broker.Counters) == 0 {
		return nil
	}
	restart, renew := olderThanTheEvidence(r)
	var do []string
	if restart != nil {
		do = append(do, fmt.Sprintf("Restart %s, one at a time, to show each one's name, login and filters.", show.List(restart, maxNamed)))
	}
	cost := missesMessages
	if renew != nil {
		do = append(do, fmt.Sprintf("Start %s once with a clean session, and then as usual. An old session may hold filters that were not seen.",
			show.List(renew, maxNamed)))
		cost += discardsQueue
	}
	if do == nil {
		return nil
	}
	return &Step{Do: strings.Join(do, " "), Cost: cost + staysUp}
}

// olderThanTheEvidence names as few clients as may do: those to restart, and those that need a new session.
func olderThanTheEvidence(r *model.Result) (restart, renew []string) {
	certain, inferred, presumed := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, sub := range r.Subscriptions {
		switch {
		case sub.Inferred:
			inferred[sub.Client] = true
		case sub.Presumed:
			presumed[sub.Client] = true
		default:
			certain[sub.Client] = true
		}
	}
	// Without a count of shared subscriptions, only a session that was seen to begin is known to hold none.
	_, sharedCounted := r.Broker.Counters[model.StatShared]
	lacksFilters := !r.Coverage.Subscriptions.Complete
	lacksRights := withUnknownRights(r)
	var quiet []string // they may hold a filter that nothing has matched, or have connected before a reload
	for _, c := range r.Clients {
		name := c.Name()
		older := lacksFilters && !c.AllSubscriptionsSeen
		resumes := c.Persistent != nil && *c.Persistent || certain[name]
		switch {
		case c.Self || c.Gone:
		case older && !sharedCounted && resumes:
			renew = append(renew, name)
		case c.Offline():
		case older && !sharedCounted, lacksFilters && (inferred[name] || presumed[name]), !r.Coverage.Clients.Complete && (c.ID == "" || c.Presumed):
			restart = append(restart, name)
		case lacksRights[name]:
			restart = append(restart, name)
		case (older || !r.Coverage.Clients.Complete && !c.AllSubscriptionsSeen) && !certain[name]:
			quiet = append(quiet, name)
		}
	}
	if restart == nil && renew == nil {
		return quiet, nil
	}
	return restart, renew
}
