package model

import (
	"slices"
	"strings"
)

// Hidden is a part of a branch that others may publish to, and that the access rules keep from the auditor.
type Hidden struct {
	// Filter is one such part. Change shows the auditor the whole branch.
	Filter string `json:"filter"`
	Change Step   `json:"change"`
}

// BorrowsLogin reports whether the auditor has the login of a client of the site, who would gain any right that it is given.
func (s *Snapshot) BorrowsLogin() bool {
	return s.Broker.Login != "" && slices.ContainsFunc(s.Clients, func(c Client) bool {
		return c.User == s.Broker.Login && !c.Self && !strings.HasPrefix(c.ID, IDPrefix)
	})
}
