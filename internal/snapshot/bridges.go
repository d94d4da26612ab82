package snapshot

import "mqttaudit/internal/model"

// addBridges takes what a bridge carries from what it has published, unless its configuration says.
func addBridges(s *model.Snapshot, bridges []model.Bridge) {
	for i := range bridges {
		if b := &bridges[i]; b.Definition == "" {
			b.Topics = s.BroughtBy(b.Client)
		}
	}
	s.Bridges = bridges
}
