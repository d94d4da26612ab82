package snapshot

import (
	"cmp"

	"mqttaudit/internal/model"
)

// addBridges adds what each bridge's client was seen to do: what it brought in, and how it left.
func addBridges(s *model.Snapshot, bridges []model.Bridge) {
	for i := range bridges {
		b := &bridges[i]
		if b.Definition == "" {
			b.Topics = s.BroughtBy(b.Client)
		}
		if d := s.DepartureOf(b.Client); d != nil && b.Down() && !b.Outgoing {
			b.Unconfirmed = false
			b.Since, b.Line = cmp.Or(b.Since, d.At), cmp.Or(d.Line, b.Line)
		}
	}
	s.Bridges = bridges
}
