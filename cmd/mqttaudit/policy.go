package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2/maybe"

	"mqttaudit/internal/policy"
	"mqttaudit/rules"
	"mqttaudit/tui"
)

const defaultPolicy = "mqttaudit.yaml"

// readSmall reads up to limit+1 bytes, so that a parser can refuse a file that is too large.
func readSmall(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, limit+1))
}

func (t *target) policyPath() string { return cmp.Or(t.policyFile, defaultPolicy) }

func (t *target) loadPolicy() (*policy.Policy, error) {
	data, err := readSmall(t.policyPath(), policy.MaxSize)
	if t.policyFile == "" && errors.Is(err, fs.ErrNotExist) {
		return policy.New(), nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the policy: %w", err)
	}
	site, err := policy.Parse(data, rules.IDs())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.policyPath(), err)
	}
	if path := t.beside(site.ClientsFile); path != "" {
		list, err := readSmall(path, policy.MaxClientsFileSize)
		if err != nil {
			return nil, fmt.Errorf("cannot read the policy's clients_file: %w", err)
		}
		if err := site.AddClients(list); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		data = append(data, list...)
	}
	site.File, site.SHA256 = filepath.Base(t.policyPath()), fmt.Sprintf("%x", sha256.Sum256(data))
	return site, nil
}

// approve adds an entry to the policy file, atomically, and returns the policy as it then is.
func (t *target) approve(a tui.Approval) (*policy.Policy, error) {
	path := t.policyPath()
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	data, err := readSmall(path, policy.MaxSize) // as it is now: it may have been edited meanwhile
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
