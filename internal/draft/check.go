package draft

import (
	"fmt"
	"slices"

	"mqttaudit/internal/access"
	"mqttaudit/internal/logins"
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

// check tries the draft as --try would. Only a filter that it says it takes away may be lost.
func (s *site) check(d *Draft) error {
	meant := map[Loss]bool{}
	for _, l := range d.Logins {
		for _, loss := range l.Loses {
			meant[loss] = true
		}
	}
	tried := logins.Try(s.Result, s.Policy, d.Rules)
	if tried.TrialCut {
		d.Notes = append(d.Notes, "There are too many rules and topics to check the draft against every client. Try it on a test broker first.")
	}
	breaks := tried.Breaks
	i := slices.IndexFunc(breaks, func(b model.Break) bool {
		refusedToday := s.today.Rules.Subscribe(access.Who{ClientID: b.Client, User: b.Username}, b.Filter).Extent == access.None
		return b.Given && (b.Action == model.Write || !refusedToday && !meant[Loss{b.Client, b.Filter}])
	})
	if i >= 0 {
		return fmt.Errorf("%s could no longer %s %s", show.Text(breaks[i].Client), breaks[i].Action, show.Text(breaks[i].Filter))
	}
	return nil
}
