package suggest

// Fault is a way in which a filter misses a topic.
type Fault string

// The faults. They are the cause codes of `why`.
const (
	Case           Fault = "case"
	Characters     Fault = "characters" // invisible, look-alike or stray ones, and other punctuation
	Misspelling    Fault = "misspelling"
	Truncation     Fault = "truncation"
	OtherNumber    Fault = "other-number"
	MissingLevel   Fault = "missing-level"
	ExtraLevel     Fault = "extra-level"
	EmptyLevel     Fault = "empty-level" // a leading, trailing or doubled slash
	SwappedLevels  Fault = "swapped-levels"
	TrafficBelow   Fault = "traffic-below"
	ForeignPattern Fault = "foreign-wildcard"
	Placeholder    Fault = "placeholder"
	Separator      Fault = "separator"
	ShellExpansion Fault = "shell-expansion"
	DollarTopic    Fault = "dollar-topic"
	Address        Fault = "address" // the broker's URL is in front
	List           Fault = "list"
	ShareGroup     Fault = "share-group" // the slash after it is missing
)

func (f Fault) isOfForm() bool {
	switch f {
	case Case, Characters, EmptyLevel, ForeignPattern, Placeholder, Separator, ShellExpansion, DollarTopic, Address, List, ShareGroup:
		return true
	}
	return false
}
