package run

import (
	"fmt"
	"net"
	"slices"

	"mqttaudit/internal/access"
	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
)

// withoutDenied leaves out the filters that a broker would refuse and count. Its count of refusals runs until it
// restarts and names nobody, so one of the auditor's would keep every later audit from an all-clear.
func (r *Run) withoutDenied(filters []string, sys *evidence.Source) []string {
	if _, counted := r.store.Broker().Counters[model.StatRefusals]; !counted {
		return filters
	}
	s, e := r.snapshot(noTopics), r.config.Endpoint
	if s.Rules == nil { // they need not be proven: to leave a source out passes nothing
		return filters
	}
	own := &model.Session{ID: e.NewID(), User: e.Username, Anonymous: e.Username == "", Address: localAddressTo(e.URL.Host)}
	return slices.DeleteFunc(slices.Clone(filters), func(filter string) bool {
		answer, known := s.Rules.Read(own, filter)
		if !known || answer.Extent != access.None {
			return false
		}
		advice := s.GrantAdvice(model.SubscribeRefusal{User: e.Username, Filter: filter})
		sys.Gap(model.Gap{
			Source: filter, Subject: filter, Code: model.BranchRefused,
			Cause: fmt.Sprintf("the access rules deny it to the auditor, so it did not ask. %s", advice),
		})
		return true
	})
}

// localAddressTo asks the routing table, and sends nothing. It is empty if there is no route.
func localAddressTo(host string) string {
	conn, err := net.Dial("udp", host)
	if err != nil {
		return ""
	}
	defer conn.Close()
	return conn.LocalAddr().String()
}
