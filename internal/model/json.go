package model

import "encoding/json"

// Empty strings are written as null, because unknown is null in a result.

func orNull(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

// MarshalJSON implements json.Marshaler.
func (f Finding) MarshalJSON() ([]byte, error) {
	type plain Finding
	return json.Marshal(struct {
		plain
		Client *string `json:"client"`
		Filter *string `json:"filter"`
	}{plain(f), orNull(f.Client), orNull(f.Filter)})
}

// MarshalJSON implements json.Marshaler.
func (c Client) MarshalJSON() ([]byte, error) {
	type plain Client
	return json.Marshal(struct {
		ID      *string `json:"id"`
		Address *string `json:"address"`
		Role    *string `json:"role"`
		plain
	}{orNull(c.ID), orNull(c.Address), orNull(c.Role), plain(c)})
}

// MarshalJSON implements json.Marshaler.
func (b Broker) MarshalJSON() ([]byte, error) {
	type plain Broker
	return json.Marshal(struct {
		URL      *string `json:"url"`
		Product  *string `json:"product"`
		Version  *string `json:"version"`
		Protocol *string `json:"protocol"`
		plain
	}{orNull(b.URL), orNull(b.Product), orNull(b.Version), orNull(b.Protocol), plain(b)})
}
