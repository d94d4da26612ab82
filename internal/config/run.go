package config

import (
	"fmt"

	"mqttaudit/internal/address"
	"mqttaudit/internal/run"
	"mqttaudit/internal/topic"
	"mqttaudit/rates"
)

// maxBranches keeps the set-up short: each is a SUBSCRIBE of its own.
const maxBranches = 1000

// Run checks the settings, reads the passwords and certificates, and says what to
// audit. Without useBroker there is no Endpoint, even if a broker is named.
func (c *Config) Run(useBroker bool) (run.Config, error) {
	if c.MaxTopics < 1 || c.MaxTopics > rates.MaxTopicsLimit {
		return run.Config{}, fmt.Errorf("--max-topics must be 1 to %d", rates.MaxTopicsLimit)
	}
	branches, err := c.Paths(c.Branches)
	if err != nil {
		return run.Config{}, err
	}
	if err := c.expandLogs(); err != nil {
		return run.Config{}, err
	}
	evidence, err := c.evidence()
	if err != nil {
		return run.Config{}, err
	}
	evidence.RotatedSought = c.seeksRotated()
	c.addHost(&evidence)
	audit := run.Config{
		Branches:  branches,
		Retained:  c.Retained,
		Evidence:  evidence,
		Policy:    c.Policy,
		MaxTopics: c.MaxTopics,
		Notice:    c.notice,
	}
	if useBroker && c.Broker != "" {
		audit.Endpoint, err = c.endpoint()
		if err != nil {
			return run.Config{}, err
		}
		c.adapt(audit.Endpoint)
	}
	if cost := audit.Cost(); cost != "" {
		c.notice("%s", cost)
	}
	audit.Live = audit.Endpoint != nil || audit.Sniff != "" || c.Found != nil
	c.sayFound(audit)
	return audit, nil
}

// Paths checks the filters to measure, and strips their share prefixes.
func (c *Config) Paths(filters []string) ([]string, error) {
	if len(filters) > maxBranches {
		return nil, fmt.Errorf("at most %d branches can be measured; cover them with wider filters", maxBranches)
	}
	var paths []string
	for _, filter := range filters {
		if address.HasSecret(filter) {
			return nil, fmt.Errorf("%q is a broker's address, not a filter", address.Redact(filter))
		}
		if err := topic.Validate(filter); err != nil {
			return nil, fmt.Errorf("filter %.200q: %w", filter, err)
		}
		path := topic.Path(filter)
		if path != filter {
			c.notice("measuring %s as %s: joining the group would take its members' messages", filter, path)
		}
		paths = append(paths, path)
	}
	return paths, nil
}
