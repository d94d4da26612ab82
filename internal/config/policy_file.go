package config

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"mqttaudit/internal/input"
	"mqttaudit/internal/policy"
	"mqttaudit/rules"
)

// DefaultPolicy is read from the working folder when no policy is named.
const DefaultPolicy = policy.DefaultFile

// PolicyFile is the value of --policy. The zero value is DefaultPolicy, which need not exist.
type PolicyFile string

// Path is where the policy is, or would be.
func (f PolicyFile) Path() string { return cmp.Or(string(f), DefaultPolicy) }

// Load reads the policy and its client list.
func (f PolicyFile) Load() (*policy.Policy, error) {
	site, data, err := f.parse()
	if f == "" && errors.Is(err, fs.ErrNotExist) {
		return policy.New(), nil
	}
	if err != nil {
		return nil, err
	}
	site.NoteLayout(data)
	if site.ClientsFile != "" {
		path := f.Resolve(site.ClientsFile)
		list, err := input.ReadUpTo(path, policy.MaxClientsFileSize)
		if err != nil {
			return nil, fmt.Errorf("cannot read the policy's clients_file: %w", err)
		}
		if err := site.AddClients(list); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		data = append(data, list...)
	}
	site.File = filepath.Base(f.Path())
	site.SHA256 = fmt.Sprintf("%x", sha256.Sum256(data))
	return site, nil
}

// parse reads the policy alone, and also returns its bytes.
func (f PolicyFile) parse() (*policy.Policy, []byte, error) {
	data, err := input.ReadUpTo(f.Path(), policy.MaxSize)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the policy: %w", err)
	}
	site, err := policy.Parse(data, rules.IDs())
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", f.Path(), err)
	}
	return site, data, nil
}

// Resolve makes a path in the policy relative to the policy's folder.
func (f PolicyFile) Resolve(path string) string {
	if path == "" || path == input.Stdin || filepath.IsAbs(path) || strings.HasPrefix(path, input.Journal) {
		return path
	}
	return filepath.Join(filepath.Dir(f.Path()), path)
}
