package rules

import (
	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
)

// Missing lists the required entries that missing-client would report, for a Snapshot that the same policy annotated.
func Missing(s *model.Snapshot, site *policy.Policy) []*policy.ClientEntry {
	p := &Pass{Snapshot: s, Policy: site, shared: new(shared)}
	p.indexClients(s)
	p.indexBridges(s.Bridges)
	missingClient(p)
	return p.missing
}
