package config

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/google/renameio/v2/maybe"

	"mqttaudit/internal/input"
	"mqttaudit/internal/policy"
	"mqttaudit/rules"
)

// Approval is a policy entry as it was typed: of a filter, or with no Filter of a client.
type Approval struct {
	Client, Filter          string
	Owner, Purpose, Expires string
	Role                    string
}

// Approve adds an entry to the file, atomically, and returns the policy as it then is.
func (f PolicyFile) Approve(a Approval, now time.Time) (*policy.Policy, error) {
	path := input.FollowLinks(f.Path())
	data, err := input.ReadUpTo(path, policy.MaxSize) // as it is now: it may have been edited meanwhile
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if a.Filter == "" {
		data, err = a.addClient(data)
	} else {
		data, err = a.addWildcard(data, now)
	}
	if err != nil {
		return nil, err
	}
	if err := maybe.WriteFile(path, data, 0o644); err != nil {
		return nil, err
	}
	return f.Load()
}

func (a Approval) addClient(file []byte) ([]byte, error) {
	entry := policy.ClientEntry{ID: a.Client, Owner: a.Owner}
	if err := entry.Role.UnmarshalText([]byte(a.Role)); err != nil {
		return nil, err
	}
	return policy.AddClient(file, entry, rules.IDs())
}

func (a Approval) addWildcard(file []byte, now time.Time) ([]byte, error) {
	expires, err := parseExpiry(a.Expires, now)
	if err != nil {
		return nil, err
	}
	entry := policy.WildcardEntry{Client: a.Client, Filter: a.Filter, Owner: a.Owner, Purpose: a.Purpose, Expires: expires}
	return policy.AddApproval(file, entry, rules.IDs())
}

// parseExpiry reads a date, a time from now such as 90d, or nothing for never.
func parseExpiry(text string, now time.Time) (policy.Date, error) {
	var fromNow policy.Duration
	if err := fromNow.Set(text); err == nil {
		text = now.Add(time.Duration(fromNow)).Format(time.DateOnly)
	}
	var date policy.Date
	if err := date.UnmarshalText([]byte(text)); err != nil {
		return date, err
	}
	if text != "" && time.Time(date).Format(time.DateOnly) < now.Format(time.DateOnly) {
		return date, fmt.Errorf("%s is in the past", text)
	}
	return date, nil
}
