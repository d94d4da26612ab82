package review

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/address"
	"mqttaudit/internal/model"
)

// Record is what is known of one broker in a period and before it. A history
// gives one, and so do two saved results.
type Record struct {
	Broker, Site string
	Now, Before  Period
	// Reference is the look that changes are counted from: the last before the
	// period or, for a Baseline, the first within it.
	Reference time.Time
	Baseline  bool
	// Latest is the last look, and Visibility what it could see.
	Latest        time.Time
	Visibility    model.Visibility
	Subscriptions []Held
	Approvals     []model.Approval // as last recorded
	// Rights is each login's over time, by its key and then the oldest first.
	Rights []model.PastRights
	Notes  []string
}

// Period is the time that is reviewed, or that it is compared with.
type Period struct {
	From, To time.Time
	Traffic
	FanOut *float64
	// Branches is each set of measured branches, from BranchSet.
	Branches []string
	// Looked is set if anything was recorded, and Complete if every subscription
	// was in sight at the last look.
	Looked, Complete bool
	// Logins has a saved result's rights, or is nil if it saw no access rules. A history gives Rights instead.
	Logins []model.Login
}

// Traffic is the messages in the time that they were counted for.
type Traffic struct {
	Seconds, Messages float64
	Peak              float64 // the busiest second
	AtLeast           bool    // the filter reaches outside the measured branches
}

// Add adds the traffic of another time.
func (t *Traffic) Add(o Traffic) {
	t.Seconds += o.Seconds
	t.Messages += o.Messages
	t.Peak = max(t.Peak, o.Peak)
	t.AtLeast = t.AtLeast || o.AtLeast
}

func (t Traffic) rate() *float64 {
	if t.Seconds <= 0 {
		return nil
	}
	return new(t.Messages / t.Seconds)
}

func (t Traffic) peak() *float64 {
	if t.Seconds <= 0 {
		return nil
	}
	return new(max(t.Peak, t.Messages/t.Seconds))
}

// Held is a subscription that was seen at some time.
type Held struct {
	Client, Filter string
	// These are its client's, where they are known.
	User, Address        string
	Anonymous            bool
	Since                time.Time
	SinceExact, Inferred bool
	// Appeared is the look that first found it since it last ended. Gone is the
	// look that proved it over, or zero.
	Appeared, LastSeen, Gone time.Time
	// It was seen in the period before, in this one, and at this one's last look.
	SeenBefore, SeenNow, InSight bool
	Now, Before                  Traffic
}

// BrokerName tells brokers apart: by host and port, or else by site.
func BrokerName(text, site string) string {
	if u, err := address.Parse(text); err == nil {
		return strings.ToLower(u.Host)
	}
	return cmp.Or(site, "unnamed")
}

// BranchSet names the branches that a result measured, so that sets can be compared.
func BranchSet(r *model.Result) string {
	return strings.Join(slices.Sorted(slices.Values(r.Measured())), "\n")
}

// SeesAll reports whether a subscription that a result lacks is certainly over.
func SeesAll(r *model.Result) bool { return Sight(r).Complete }

// Sight is a result's view of subscriptions. The broker's counts prove nothing once it is lost.
func Sight(r *model.Result) model.Visibility {
	if r.Broker.Offline != "" {
		return model.Visibility{Missing: "The broker was out of reach."}
	}
	return r.Coverage.Subscriptions
}

// Approvals is the owner register that a result was judged by, or nil if it had no policy.
func Approvals(r *model.Result) (list []model.Approval) {
	for _, use := range r.Register.Approvals {
		list = append(list, use.Approval)
	}
	if list != nil {
		return list
	}
	listed := map[model.Approval]bool{}
	for _, sub := range r.Subscriptions { // a result that was saved without its register
		if sub.Approval != nil && !listed[*sub.Approval] {
			listed[*sub.Approval] = true
			list = append(list, *sub.Approval)
		}
	}
	if list == nil && r.Register.File != "" {
		return []model.Approval{}
	}
	return list
}

// Part is how much of its filter's traffic goes to a subscription: less than
// all for a member of a share group, and for one that is not sent all that it matches.
func Part(sub *model.Subscription) float64 {
	if sub.Load == nil || sub.Load.Rate == 0 || sub.Rate == nil {
		return 1
	}
	if sub.Lacks() != nil {
		return min(sub.Value()/sub.Load.Rate, 1)
	}
	return min(*sub.Rate/sub.Load.Rate, 1)
}

// WholeRun is a subscription's traffic over all of a result's time.
func WholeRun(r *model.Result, sub *model.Subscription) Traffic {
	if sub.Rate == nil {
		return Traffic{}
	}
	t := Traffic{Seconds: r.Totals.Seconds, Messages: sub.Value() * r.Totals.Seconds, AtLeast: sub.Basis == model.AtLeast}
	if sub.Load != nil {
		t.Peak = sub.Load.PeakRate * Part(sub)
	}
	return t
}
