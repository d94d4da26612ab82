// Package access is one model of a broker's access rules.
package access

import "fmt"

// Who is a client as the rules see it.
type Who struct {
	// User is empty for a client with no login. ClientID is empty if it is not known; no %c matches then.
	ClientID, User string
}

// Extent is how much of a filter the rules allow.
type Extent string

// The extents.
const (
	All  Extent = "all"
	Part Extent = "part"
	None Extent = "none"
)

// Line is where a rule stands.
type Line struct {
	File string `json:"file"`
	// Number is zero in a file whose rules are not lines, and where the lack of a rule decides.
	Number int    `json:"number,omitempty"`
	Text   string `json:"text"`
}

func (l Line) String() string {
	if l.Number == 0 {
		return l.File + ": " + l.Text
	}
	return fmt.Sprintf("%s:%d: %s", l.File, l.Number, l.Text)
}

// Answer is what the rules say of a client and a filter or topic.
type Answer struct {
	Extent Extent `json:"extent"`
	// Line is the rule that decides. For Part it is a deny that cuts a hole, or else a grant of some of the filter.
	// If no rule grants any of it, it is the client's nearest one, or says that the login has no entry.
	// A misspelt grant or login comes before any of those but a deny.
	Line Line `json:"line,omitzero"`
	// Denied is set if Line forbids it, and not merely fails to grant it.
	Denied bool `json:"denied,omitempty"`
	// Misspelt is set if Line would grant all of it, but for what looks like a slip of the keyboard.
	Misspelt bool `json:"misspelt,omitempty"`
}
