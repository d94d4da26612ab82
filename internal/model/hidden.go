package model

import (
	"slices"
	"strings"
)

// Hidden is a part of a branch that others may publish to, and that the access rules keep from the auditor.
type Hidden struct {
	// Filter is one such part. Change shows the auditor the whole branch.
	Filter string `json:"filter"`
	Change Change `json:"change"`
}

// Change is a change to the broker's access rules.
type Change struct {
	// Do says what it is, in a sentence.
	Do string `json:"do"`
	// Lines, if there are any, go at the end of File.
	File  string   `json:"file,omitempty"`
	Lines []string `json:"lines,omitempty"`
	// Reload is set if the broker must then load its configuration again.
	Reload bool `json:"reload"`
}

// String is the whole change, in sentences.
func (c Change) String() string {
	text := c.Do
	if len(c.Lines) > 0 {
		text += " Add `" + strings.Join(c.Lines, "` and `") + "` at the end of " + c.File + "."
	}
	if c.Reload {
		text += " Then reload the broker."
	}
	return text
}

// BorrowsLogin reports whether the auditor has the login of a client of the site, who would gain any right that it is given.
func (s *Snapshot) BorrowsLogin() bool {
	return s.Broker.Login != "" && slices.ContainsFunc(s.Clients, func(c Client) bool {
		return c.User == s.Broker.Login && !c.Self && !strings.HasPrefix(c.ID, IDPrefix)
	})
}
