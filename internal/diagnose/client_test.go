package diagnose

import (
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	"mqttaudit/rates"
)

// healthy is a site on which hmi holds one filter with traffic.
func healthy() *model.Snapshot {
	s := &model.Snapshot{
		Clients:       []model.Client{{Session: &model.Session{ID: "hmi", Connected: new(true), AllSubscriptionsSeen: true}, Received: new(uint64(10))}},
		Subscriptions: []model.Subscription{{Holding: &model.Holding{Client: "hmi", Filter: "site/a"}, Load: &rates.Load{Topics: 1, Sum: rates.Sum{Messages: 10}}}},
	}
	s.Totals.Seconds = 5
	s.Totals.Messages = 10
	return s
}

func siteTopics(yield func(rates.Topic) bool) {
	yield(rates.Topic{Name: "site/a", Sum: rates.Sum{Messages: 10}})
}

func TestClient(t *testing.T) {
	hold := func(filter string, load *rates.Load) func(*model.Snapshot) {
		return func(s *model.Snapshot) {
			s.Subscriptions = []model.Subscription{{Holding: &model.Holding{Client: "hmi", Filter: filter}, Load: load}}
		}
	}
	for name, c := range map[string]struct {
		change func(*model.Snapshot)
		want   answer
	}{
		"healthy":           {func(*model.Snapshot) {}, answer{model.Receives, "", ""}},
		"out of sight":      {func(s *model.Snapshot) { s.Clients = nil }, answer{model.Unseen, unseen, ""}},
		"offline":           {func(s *model.Snapshot) { s.Clients[0].Connected = new(false) }, answer{model.Silent, offline, ""}},
		"no filter":         {func(s *model.Snapshot) { s.Subscriptions = nil }, answer{model.Silent, noSubscription, ""}},
		"delivered nothing": {func(s *model.Snapshot) { s.Clients[0].Received = new(uint64(0)) }, answer{model.Silent, aclSilent, ""}},
		"a typo":            {hold("Site/a", &rates.Load{}), answer{model.Silent, "case", "site/a"}},
		"a named stream":    {hold("$stream/orders", nil), answer{model.Unseen, unseen, ""}},
		"refused": {
			func(s *model.Snapshot) { s.Refusals = []model.SubscribeRefusal{{Client: "hmi", Filter: "site/b"}} },
			answer{model.Refused, notAuthorized, ""},
		},
	} {
		s := healthy()
		c.change(s)
		d, _ := Client(s, siteTopics, "hmi")
		require.Equal(t, c.want, answerOf(d), name)
	}
}

func TestBranchesLeaveOutQueues(t *testing.T) {
	s := &model.Snapshot{Subscriptions: []model.Subscription{
		{Holding: &model.Holding{Client: "hmi", Filter: "$q/orders/+"}}, {Holding: &model.Holding{Client: "hmi", Filter: "$stream/all"}}, {Holding: &model.Holding{Client: "other", Filter: "site/#"}},
	}}
	require.Equal(t, []string{"#", "orders/#", "orders/+"}, Branches(s, "hmi"))
}
