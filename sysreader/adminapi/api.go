// Package adminapi reads a broker's admin API: GET requests that keep the
// credentials safe, paging, and the listing that a poll gives.
package adminapi

import (
	"context"

	"mqttaudit/internal/evidence"
)

// API is a product's admin API.
type API struct {
	Root string // the path that its endpoints share
	// Login says, as a sentence, which credentials it takes.
	Login string
	// Realm, if set, is how it names itself when it refuses a login.
	Realm string
	// KeyAsUser sends a lone key as the Basic user name, and not as a Bearer token.
	KeyAsUser bool
	// Recognise makes one cheap request. An answer that is not this product's is ErrNotAPI.
	Recognise func(context.Context, *Client) (version string, err error)
	// NewLister returns a function that takes one listing after another.
	NewLister func(*evidence.Store) Lister
}

// Lister takes one listing.
type Lister func(context.Context, *Client) (*Listing, error)

// Stateless is a lister that remembers nothing between polls.
func Stateless(list Lister) func(*evidence.Store) Lister {
	return func(*evidence.Store) Lister { return list }
}
