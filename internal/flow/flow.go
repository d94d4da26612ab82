// Package flow reduces a result to a picture that fits one page: who publishes, to which branches, and who is sent them.
package flow

import "mqttaudit/internal/model"

// Picture is three columns, and the links between them. It has at most the rows that were asked for.
type Picture struct {
	Publishers, Branches, Subscribers []Node
	// In goes from a publisher to a branch, and Out from a branch to a subscriber.
	In, Out []Link
	// Measured is set if there was traffic. Otherwise every rate is zero, and the branches come from the filters.
	Measured bool
	// Whole is set if every subscription was in sight.
	Whole bool
	// Quiet counts the clients left out, as their filters match no measured traffic and nothing is wrong with them.
	Quiet int
}

// Node is a branch, a client, or several that share a row.
type Node struct {
	// Name is untrusted text: a filter, an ID or a pattern of IDs. It is empty for the Rest and for the Unknown.
	Name string
	Kind Kind
	// Clients is how many share the row.
	Clients int
	// Rate is in messages a second. A publisher's is its share of its branches, going by the messages that it was seen to send.
	Rate float64
	// Unmeasured is set on a subscriber that may be sent more than its Rate.
	Unmeasured bool
	Mark       Mark
}

// Kind is what a Node stands for.
type Kind uint8

// The kinds.
const (
	Named   Kind = iota
	Rest         // all that had no room
	Unknown      // whoever publishes where no publisher is known
)

// Mark is what the findings say of a node or link. The greater is the worse.
type Mark uint8

// The marks.
const (
	Fine Mark = iota
	Unapproved
	Broken
)

func (m Mark) String() string { return [...]string{"", "not approved", "broken"}[m] }

// Link joins a client's row to a branch's row.
type Link struct {
	Client, Branch int
	// Clients is how many of the row's clients it stands for, and First the name of one of them.
	Clients int
	First   string
	// Rate is in messages a second. For a Broken link to a subscriber, it is what should have come.
	Rate float64
	Mark Mark
	// Inferred is set if only byte counts show it.
	Inferred bool
}

// MinRows leaves room for one named row, and a Rest for each mark.
const MinRows = 5

// Of makes the picture, with at most so many rows in each column.
func Of(r *model.Result, rows int) *Picture {
	rows = max(rows, MinRows)
	marks := marksOf(r)
	publishers, subscribers := publishersOf(r, marks), subscribersOf(r, marks)
	branches := branchesOf(r, rows-1, marks, publishers, subscribers)

	p := &Picture{Branches: branches.nodes, Measured: branches.measured, Whole: r.Coverage.Subscriptions.Complete}
	p.Publishers, p.In, _ = branches.join(publishers, rows-1)
	p.Subscribers, p.Out, p.Quiet = branches.join(subscribers, rows)
	p.sharePublishing()
	return p
}

// sharePublishing turns counts of messages, which each source takes over its own period, into shares of each branch's rate.
func (p *Picture) sharePublishing() {
	counted := make([]float64, len(p.Branches))
	for _, l := range p.In {
		if l.Mark != Broken {
			counted[l.Branch] += l.Rate
		}
	}
	for i := range p.Publishers {
		p.Publishers[i].Rate = 0
	}
	for i := range p.In {
		l := &p.In[i]
		if l.Mark == Broken || counted[l.Branch] == 0 {
			l.Rate = 0
			continue
		}
		l.Rate *= p.Branches[l.Branch].Rate / counted[l.Branch]
		p.Publishers[l.Client].Rate += l.Rate
	}
	unknown := Node{Kind: Unknown}
	for i, b := range p.Branches {
		if counted[i] == 0 && b.Rate > 0 {
			p.In = append(p.In, Link{Client: len(p.Publishers), Branch: i, Rate: b.Rate})
			unknown.Rate += b.Rate
		}
	}
	if unknown.Rate > 0 {
		p.Publishers = append(p.Publishers, unknown)
	}
}

// MostRate is the rate of the widest link.
func (p *Picture) MostRate() (most float64) {
	for _, links := range [][]Link{p.In, p.Out} {
		for _, l := range links {
			most = max(most, l.Rate)
		}
	}
	return most
}

// Empty reports whether there is nothing to draw.
func (p *Picture) Empty() bool { return len(p.Publishers)+len(p.Subscribers) == 0 }
