package coverage

// Tally sets one of the broker's counts against the items that the evidence had at that moment.
type Tally struct {
	Count int
	// Confirmed items certainly existed.
	Confirmed int
	// Presumed items are listed, but may have ended.
	Presumed int
	// Possible items may exist, but are not listed or have no name.
	Possible int
	// Changing items began or ended too near the moment to tell on which side.
	Changing int
}

// Comparison is what a Tally proves.
type Comparison int

// The comparisons.
const (
	Unclear       Comparison = iota
	OnlyConfirmed            // the confirmed items are all there are: a baseline
	AllExist                 // every item that may exist does
	Impossible               // the evidence is wrong
)

// Compare needs to know whether items can exist outside the evidence. If they
// can, a count that takes in presumed items proves nothing: it stays the same
// when one thing replaces another.
func (t Tally) Compare(accounted bool) Comparison {
	most := t.Confirmed + t.Presumed + t.Possible + t.Changing
	switch {
	case t.Count == t.Confirmed:
		return OnlyConfirmed
	case t.Count < t.Confirmed, accounted && t.Count > most:
		return Impossible
	case accounted && t.Count == most:
		return AllExist
	}
	return Unclear
}

// Unseen is the least number of items that the broker has and the evidence does not list.
func (t Tally) Unseen() int { return max(0, t.Count-t.Confirmed-t.Presumed-t.Changing) }
