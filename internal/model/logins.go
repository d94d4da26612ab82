package model

// AccessReview sets what each login may do against what its clients use.
type AccessReview struct {
	Logins []Login `json:"logins"` // by name
	// Breaks is what would stop working under other rules.
	Breaks []Break `json:"breaks"`
}

// Login is a user name, or the lack of one, with its rights and their use. The lists are filters.
type Login struct {
	Username string   `json:"username"`
	Clients  []string `json:"clients"`
	MayRead  []string `json:"may_read"`
	MayWrite []string `json:"may_write"`
	Reads    []string `json:"reads"`
	Writes   []string `json:"writes"`
	// These are set if the evidence shows all that its clients hold, and what each publishes. Otherwise the lists may lack something.
	ReadsSeen  bool `json:"reads_seen"`
	WritesSeen bool `json:"writes_seen"`
}

// Break is a filter or a publish that a client would lose.
type Break struct {
	Client   string `json:"client"`
	Username string `json:"username"`
	Action   string `json:"action"` // read or write
	Filter   string `json:"filter"`
}
