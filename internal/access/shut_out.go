package access

import (
	"strings"

	"mqttaudit/internal/show"
)

// ShutOut returns the change that takes every right from the client's login, and none from another.
// It is zero if the login cannot be named in these rules.
func (c *Client) ShutOut() Change {
	user := c.who.User
	switch {
	case user == "" || !isPlain(user) || c.rules.dialect == FlashMQ && strings.Contains(user, " "):
	case c.rules.format == DynamicSecurity && c.login != nil:
		return Change{File: c.rules.file, Commands: []string{"mosquitto_ctrl dynsec disableClient " + show.Shell(user)}}
	case c.rules.format == ACLFile:
		// A user's deny outranks that user's grants, and every pattern. # does not match $SYS.
		ch := Change{File: c.rules.file, Append: []string{"user " + user, "topic deny #"}, LoadsItself: c.rules.dialect == FlashMQ}
		if c.Read("$SYS/#").Extent != None {
			ch.Append = append(ch.Append, "topic deny $SYS/#")
		}
		return ch
	}
	return Change{}
}
