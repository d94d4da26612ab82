package modelbroker

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"mqttaudit/internal/model"
)

// listing is items by name, and whether each is presumed.
type listing map[string]bool

// Check compares each fact that a Snapshot calls complete with the truth. Until
// the broker has counted again, a complete list may also have presumed items
// that have just ended; with settled set, it must be exact.
func (b *Broker) Check(s *model.Snapshot, settled bool) error {
	var errs []error
	if s.Coverage.Clients.Complete {
		errs = append(errs, compare("clients", b.trueClients(), listedClients(s), settled))
		for _, c := range s.Clients {
			if !c.Self && c.Connected != nil && c.Online() != b.Online(c.ID) {
				errs = append(errs, fmt.Errorf("%s is not %s", c.ID, c.State()))
			}
		}
	}
	if s.Coverage.Subscriptions.Complete {
		errs = append(errs, compare("subscriptions", b.trueSubscriptions(), listedSubscriptions(s), settled))
	}
	if s.Coverage.Refusals.Complete {
		errs = append(errs, compare("refusals", b.trueRefusals(), listedRefusals(s), false))
	}
	return errors.Join(errs...)
}

func compare(what string, truth []string, listed listing, exact bool) error {
	for _, item := range truth {
		if _, ok := listed[item]; !ok {
			return fmt.Errorf("%s are complete without %q: %v", what, item, listed)
		}
	}
	for item, presumed := range listed {
		if !slices.Contains(truth, item) && (exact || !presumed) {
			return fmt.Errorf("%s are complete with %q, which is not so: %q", what, item, truth)
		}
	}
	return nil
}

func (b *Broker) trueClients() (list []string) {
	for _, id := range IDs {
		if b.sessions[id] != nil {
			list = append(list, id)
		}
	}
	return list
}

func (b *Broker) trueSubscriptions() (list []string) {
	for _, id := range IDs {
		for _, filter := range b.Filters(id) {
			list = append(list, id+" "+filter)
		}
	}
	return list
}

func (b *Broker) trueRefusals() (list []string) {
	for _, id := range IDs {
		if b.Online(id) {
			for filter := range maps.Keys(b.sessions[id].refused) {
				list = append(list, id+" "+filter)
			}
		}
	}
	return list
}

func listedClients(s *model.Snapshot) listing {
	listed := listing{}
	for _, c := range s.Clients {
		if !c.Self && !c.Gone {
			listed[c.ID] = c.Presumed
		}
	}
	return listed
}

func listedSubscriptions(s *model.Snapshot) listing {
	listed := listing{}
	for _, sub := range s.Subscriptions {
		if !sub.Self {
			listed[sub.Client+" "+sub.Filter] = sub.Presumed
		}
	}
	return listed
}

// listedRefusals has those of earlier connections too, which are no error.
func listedRefusals(s *model.Snapshot) listing {
	listed := listing{}
	for _, r := range s.Refusals {
		listed[r.Client+" "+r.Filter] = r.Filter == Forbidden
	}
	return listed
}
