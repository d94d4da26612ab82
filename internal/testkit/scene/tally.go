package scene

import (
	"fmt"
	"slices"
	"strings"

	"mqttaudit/internal/model"
)

// Claim is a filter that was inferred for a client.
type Claim struct {
	Filter string
	QoS    *int
	High   bool
}

// Tally counts the clients whose claims are right.
type Tally struct {
	Clients, Exact, High int
	// Wrong has the claims of high confidence that are false, Mistaken the other false ones, and Inexact the clients that are not Exact.
	Wrong, Mistaken, Inexact []string
}

// Add checks the claims about the topics that a client is sent, or publishes to.
func (t *Tally) Add(s *Scene, c *Client, truth []string, claims []Claim) {
	var filters []string
	high := len(claims) > 0
	for _, claim := range claims {
		filters = append(filters, claim.Filter)
		high = high && claim.High
	}
	t.addWrong(s, c, truth, claims)
	t.Clients++
	if !slices.Equal(s.Matching(filters), slices.Sorted(slices.Values(truth))) {
		t.Inexact = append(t.Inexact, fmt.Sprintf("%s %v: %v", c.ID, c.Filters, filters))
		return
	}
	t.Exact++
	if high {
		t.High++
	}
}

func (t *Tally) addWrong(s *Scene, c *Client, truth []string, claims []Claim) {
	for _, claim := range claims {
		outside := slices.ContainsFunc(s.Matching([]string{claim.Filter}), func(name string) bool { return !slices.Contains(truth, name) })
		if !outside && (claim.QoS == nil || *claim.QoS == int(c.QoS)) {
			continue
		}
		text := fmt.Sprintf("%s %v at QoS %d: %s", c.ID, c.Filters, c.QoS, claim.Filter)
		if claim.High {
			t.Wrong = append(t.Wrong, text)
		} else {
			t.Mistaken = append(t.Mistaken, text)
		}
	}
}

// Share is the part of the clients that are Exact.
func (t *Tally) Share() float64 { return float64(t.Exact) / float64(t.Clients) }

func (t *Tally) String() string {
	return fmt.Sprintf("%d of %d exact (%.1f%%), %d of them at high confidence; %d wrong at high confidence, %d at less",
		t.Exact, t.Clients, 100*t.Share(), t.High, len(t.Wrong), len(t.Mistaken))
}

// Tallies has a Tally for each kind of client.
type Tallies struct{ Subscribers, Publishers, Members Tally }

// Add checks what was inferred of a client.
func (all *Tallies) Add(s *Scene, c *Client, sent, published []Claim) {
	switch {
	case c.Publishes != nil:
		all.Publishers.Add(s, c, c.Publishes, published)
		all.Publishers.addWrong(s, c, nil, sent)
	case strings.HasPrefix(c.Filters[0], "$share/"):
		all.Members.Add(s, c, s.Matching(c.Filters), sent)
		all.Members.addWrong(s, c, nil, published)
	default:
		all.Subscribers.Add(s, c, s.Matching(c.Filters), sent)
		all.Subscribers.addWrong(s, c, nil, published)
	}
}

// AddSnapshot checks an audit of a Stage. A published branch is stated with no confidence, so each must be right.
func (all *Tallies) AddSnapshot(st *Stage, s *model.Snapshot) {
	byAddress := map[string]*model.Client{}
	for i := range s.Clients {
		byAddress[s.Clients[i].Address] = &s.Clients[i]
	}
	for _, c := range st.Clients {
		var sent, published []Claim
		if seen := byAddress[st.clients[c].Address()]; seen != nil {
			for _, sub := range s.Subscriptions {
				if sub.Client == seen.Name() {
					sent = append(sent, Claim{Filter: sub.Filter, QoS: sub.QoS, High: sub.Confidence == "high"})
				}
			}
			for _, p := range seen.Publishes {
				published = append(published, Claim{Filter: p.Branch, QoS: &p.QoS, High: true})
			}
		}
		all.Add(st.Scene, c, sent, published)
	}
}

// Wrong lists the claims of high confidence that are false.
func (all *Tallies) Wrong() []string {
	return slices.Concat(all.Subscribers.Wrong, all.Publishers.Wrong, all.Members.Wrong)
}

func (all *Tallies) String() string {
	text := fmt.Sprintf("\nsubscribers: %v\npublishers: %v", &all.Subscribers, &all.Publishers)
	if all.Members.Clients > 0 {
		text += fmt.Sprintf("\ngroup members: %v", &all.Members)
	}
	return text
}
