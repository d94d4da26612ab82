package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// MaxResultSize is the largest saved result that is read, in bytes.
const MaxResultSize = 1 << 30

// Load reads a saved result.
func Load(in io.Reader) (*Result, error) {
	r := new(Result)
	err := json.NewDecoder(io.LimitReader(in, MaxResultSize)).Decode(r)
	switch {
	case r.Schema > Schema:
		return nil, fmt.Errorf("it has schema %d, from a newer mqttaudit; this one reads up to %d", r.Schema, Schema)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("it is cut short, or larger than %d MiB", MaxResultSize>>20)
	case err != nil:
		return nil, fmt.Errorf("it is not the JSON result of an audit: %w", err)
	case r.Schema < 1 || r.Checks == nil:
		return nil, errors.New("it is not the JSON result of an audit; save one with `mqttaudit audit -o result.json`")
	}
	// Rules and outputs rely on what follows, and the file may have been edited.
	slices.SortStableFunc(r.Clients, func(a, b Client) int { return strings.Compare(a.Name(), b.Name()) })
	for _, sub := range r.Subscriptions {
		if r.Client(sub.Client) == nil {
			return nil, fmt.Errorf("it has a subscription of %q, but no such client", sub.Client)
		}
		if sub.Share != nil && sub.Load == nil {
			return nil, fmt.Errorf("the subscription of %q to %q has a share, but no load", sub.Client, sub.Filter)
		}
	}
	return r.FailingOn(cmp.Or(r.FailOn, Warning)), nil
}
