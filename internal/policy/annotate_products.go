package policy

import (
	"cmp"
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/product"
	"mqttaudit/internal/topic"
)

// annotateProducts says which stock product each client looks like, and marks the filters that are its own.
// It follows the roles, some of whose guesses it corrects.
func annotateProducts(s *model.Snapshot) {
	telling := map[string][]string{}
	for i := range s.Subscriptions {
		if sub := &s.Subscriptions[i]; product.Telling(sub.Filter) {
			telling[sub.Client] = append(telling[sub.Client], sub.Filter)
		}
	}
	found := map[string]*product.Product{}
	for i := range s.Clients {
		c := &s.Clients[i]
		c.Product = ""
		if p := productOf(c, telling[c.Name()]); p != nil {
			c.Product = p.Name
			found[c.Name()] = p
		}
	}
	for i := range s.Subscriptions {
		sub := &s.Subscriptions[i]
		p := found[sub.Client]
		sub.Stock = p != nil && p.Owns(topic.Path(sub.Filter))
	}
	clearMonitors(s)
}

func productOf(c *model.Client, holds []string) *product.Product {
	if c.Self || strings.HasPrefix(c.ID, model.IDPrefix) { // an auditor holds what an explorer does
		return nil
	}
	seen := product.Client{ID: c.ID, Holds: holds}
	if holds != nil {
		for _, p := range c.Publishes {
			seen.Publishes = append(seen.Publishes, p.Branch)
		}
	}
	p := product.Of(seen)
	if p != nil && p.Explorer && !p.HasID(c.ID) && cmp.Or(Role(c.Role), Engineering) != Engineering {
		return nil // a historian may hold # and $SYS/# too
	}
	return p
}

// clearMonitors withdraws the guess that a client is a historian if it is
// Telegraf's publishing half, or holds only the broker's own statistics.
func clearMonitors(s *model.Snapshot) {
	guessed := map[string]*model.Client{}
	for i := range s.Clients {
		if c := &s.Clients[i]; c.RoleGuessed && Role(c.Role) == Historian {
			guessed[c.Name()] = c
		}
	}
	if len(guessed) == 0 {
		return
	}
	holdsData := map[string]bool{} // false if it holds only $ filters
	for i := range s.Subscriptions {
		if sub := &s.Subscriptions[i]; guessed[sub.Client] != nil {
			holdsData[sub.Client] = holdsData[sub.Client] || !topic.IsSystem(topic.Path(sub.Filter))
		}
	}
	for name, c := range guessed {
		data, holds := holdsData[name]
		if !data && (holds || product.IDPattern(c.ID) == product.TelegrafOutputID) {
			c.Role = ""
			c.RoleGuessed = false
		}
	}
}
