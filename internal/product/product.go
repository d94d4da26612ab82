// Package product knows stock MQTT clients, such as Home Assistant, by what they hold.
// Anyone can hold the same, so that says what a client looks like, never whose it is.
package product

import (
	"slices"
	"strings"

	"mqttaudit/internal/topic"
)

// Product is a stock client. In its filters, a level * stands for any one
// name, ? for a name or +, and %c for the client's ID.
type Product struct {
	Name string
	// ID is its default client ID, as a prefix and a *; empty if it has none.
	ID string
	// RandomID is the length of its default ID, if that is all random letters and digits.
	RandomID int
	// Signs is the ways to know it. One will do.
	Signs []Sign
	// Own covers the filters that it holds by design.
	Own []string
	// Names is the branches in which it sets the form of the topics, and the site cannot.
	Names []string
	// Retains is where it keeps commands retained by design.
	Retains string
	// PerEntity is set if it holds exact filters for each device, in any branch.
	PerEntity bool
	// NeedsOwner is set if its own branch is the whole plant's data.
	NeedsOwner bool
	// KeepsStates is set if it starts from retained messages by design.
	KeepsStates bool
	// Explorer marks a tool for looking around, which no site depends on.
	Explorer bool
}

// Sign is facts that together mark a product.
type Sign struct {
	ID        bool     // it has the default ID
	Holds     []string // it holds each of these
	Publishes string   // it publishes to some of this
}

// Client is what is known of a client.
type Client struct {
	ID string
	// Holds need have only the filters that are Telling.
	Holds     []string
	Publishes []string // branches
}

// Of returns the product that a client looks like, or nil.
func Of(c Client) *Product {
	for i := range table {
		p := &table[i]
		if slices.ContainsFunc(p.Signs, func(s Sign) bool { return p.shows(s, c) }) {
			return p
		}
	}
	return nil
}

// Named returns the product of that name, or nil.
func Named(name string) *Product {
	if i := slices.IndexFunc(table, func(p Product) bool { return p.Name == name }); i >= 0 {
		return &table[i]
	}
	return nil
}

// IDPattern returns the default ID that an ID is an instance of, such as DVES_*, or "".
func IDPattern(id string) string {
	for i := range table {
		if table[i].HasID(id) {
			return table[i].ID
		}
	}
	return ""
}

// Perhaps returns the product whose default ID this is like, if it would be sent what the path matches; or nil.
func Perhaps(id, path string) *Product {
	for i := range table {
		p := &table[i]
		isRandom := id != "" && len(id) == p.RandomID && strings.Trim(id, base62) == "" && strings.ToLower(id) != id
		if isRandom || p.HasID(id) {
			if p.PerEntity || p.Owns(path) {
				return p
			}
			break
		}
	}
	return nil
}

const base62 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

// Retains reports whether some product keeps a command retained on this topic by design.
func Retains(name string) bool {
	return slices.ContainsFunc(table, func(p Product) bool { return p.Retains != "" && topic.Match(p.Retains, name) })
}

// HasID reports whether an ID starts as the product's default does.
func (p *Product) HasID(id string) bool {
	return p.ID != "" && strings.HasPrefix(id, p.ID[:len(p.ID)-1])
}

func (p *Product) shows(s Sign, c Client) bool {
	if s.ID && !p.HasID(c.ID) {
		return false
	}
	for _, form := range s.Holds {
		if !slices.ContainsFunc(c.Holds, func(filter string) bool { return fill(form, filter, c.ID) == filter }) {
			return false
		}
	}
	// A branch only covers what was published, so it may match a single topic by chance.
	return s.Publishes == "" || slices.ContainsFunc(c.Publishes, func(branch string) bool {
		return branch == s.Publishes || topic.HasWildcard(s.Publishes) && topic.Overlap(branch, s.Publishes)
	})
}

// Owns reports whether a filter stays within the product's own branch.
func (p *Product) Owns(filter string) bool {
	return slices.ContainsFunc(p.Own, func(form string) bool { return topic.Covers(fill(form, filter, ""), filter) })
}

// fill puts the levels of a filter into a form's blanks, where they fit.
func fill(form, filter, id string) string {
	if !strings.ContainsAny(form, "*?%") {
		return form
	}
	var filled strings.Builder
	for level := range strings.SplitSeq(form, "/") {
		var given string
		given, filter, _ = strings.Cut(filter, "/")
		if level == "*" && !topic.HasWildcard(given) || level == "?" && given != "#" {
			level = given
		} else {
			level = strings.Replace(level, "%c", id, 1)
		}
		filled.WriteString(level)
		filled.WriteByte('/')
	}
	return strings.TrimSuffix(filled.String(), "/")
}

// roots is the first levels of the filters in all signs.
var roots = func() map[string]bool {
	roots := map[string]bool{}
	for _, p := range table {
		for _, s := range p.Signs {
			for _, form := range s.Holds {
				roots[root(form)] = true
			}
		}
	}
	return roots
}()

func root(filter string) string {
	first, _, _ := strings.Cut(filter, "/")
	return first
}

// Telling reports whether a filter could be part of a sign. It is quick, and most filters are not.
func Telling(filter string) bool { return roots[root(filter)] }
