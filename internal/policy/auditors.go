package policy

import (
	"cmp"
	"strings"

	"mqttaudit/internal/model"
)

// AuditorID matches the IDs that mqttaudit makes up.
const AuditorID = model.IDPrefix + "*"

// IsAuditor reports whether a client is another mqttaudit that the site knows. Anyone can take such an ID,
// so it must also fit an entry for those IDs that has a login or an address, or have the policy's own `username`.
func (p *Policy) IsAuditor(c *model.Session) bool {
	if c.Self || !strings.HasPrefix(c.ID, model.IDPrefix) {
		return false
	}
	id := p.Identify(c)
	if id.Entry != nil && id.Entry.IsPinned() && strings.HasPrefix(id.Entry.ID, model.IDPrefix) {
		return id.Fit == Fits
	}
	return c.User != "" && c.User == p.Settings.Username
}

// auditorsApproval stands in the register for a known auditor's filter.
func auditorsApproval(c *model.Client, filter string) *model.Approval {
	return &model.Approval{Client: AuditorID, Username: c.User, Filter: filter, Owner: cmp.Or(c.Owner, model.IDPrefix), Purpose: "Auditing"}
}
