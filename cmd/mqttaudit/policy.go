package main

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2/maybe"

	"mqttaudit/internal/config"
	"mqttaudit/internal/input"
	"mqttaudit/internal/policy"
	"mqttaudit/rules"
	"mqttaudit/tui"
)

const defaultPolicy = config.DefaultPolicy

func (t *target) policyPath() string { return config.PolicyFile(t.policyFile).Path() }

func (t *target) loadPolicy() (*policy.Policy, error) { return config.PolicyFile(t.policyFile).Load() }

// inputs lists the files that the flags and the policy name.
func (t *target) inputs() config.Inputs {
	return append(config.PolicyFile(t.policyFile).Inputs(t.policy), config.FlagInputs(t.Settings)...)
}

// approve adds an entry to the policy file, atomically, and returns the policy as it then is.
func (t *target) approve(a tui.Approval) (*policy.Policy, error) {
	path := t.policyPath()
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	data, err := input.ReadUpTo(path, policy.MaxSize) // as it is now: it may have been edited meanwhile
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if data, err = withEntry(data, a); err != nil {
		return nil, err
	}
	if err := maybe.WriteFile(path, data, 0o644); err != nil {
		return nil, err
	}
	return t.loadPolicy()
}

func withEntry(file []byte, a tui.Approval) ([]byte, error) {
	if a.Filter == "" {
		c := policy.ClientEntry{ID: a.Client, Owner: a.Owner}
		if err := c.Role.UnmarshalText([]byte(a.Role)); err != nil {
			return nil, err
		}
		return policy.AddClient(file, c, rules.IDs())
	}
	w := policy.WildcardEntry{Client: a.Client, Filter: a.Filter, Owner: a.Owner, Purpose: a.Purpose}
	expires, today := []byte(a.Expires), time.Now().Format(time.DateOnly)
	if from := policy.Duration(0); from.Set(a.Expires) == nil {
		expires = time.Now().Add(time.Duration(from)).AppendFormat(nil, time.DateOnly)
	}
	if err := w.Expires.UnmarshalText(expires); err != nil {
		return nil, err
	}
	if a.Expires != "" && time.Time(w.Expires).Format(time.DateOnly) < today {
		return nil, fmt.Errorf("%s is in the past", a.Expires)
	}
	return policy.AddApproval(file, w, rules.IDs())
}
