package review

import (
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
)

func withLogins(logins ...model.Login) *model.Result {
	return &model.Result{Snapshot: model.Snapshot{Access: &model.AccessReview{Logins: logins}}}
}

func TestRightsThatWidened(t *testing.T) {
	all, hole := []string{"site/#"}, map[string][]string{"site/#": {"site/hr/#"}}
	before := withLogins(
		model.Login{Username: "%u", MayRead: []string{"own/%u/#"}},
		model.Login{Username: "historian", MayRead: all, ReadHoles: hole},
		model.Login{Username: "hmi", MayRead: []string{"site/a/#"}},
		model.Login{Username: "narrowed", MayRead: all, MayWrite: all},
		model.Login{Username: "respelt", MayRead: []string{"a/#"}},
	)
	after := withLogins(
		model.Login{Username: "historian", MayRead: all},
		model.Login{Username: "hmi", MayRead: []string{"site/a/#"}, MayWrite: all},
		model.Login{Username: "laptop", MayRead: []string{"own/laptop/#", "site/#"}},
		model.Login{Username: "narrowed", MayRead: all, ReadHoles: hole},
		model.Login{Username: "newly-in-sight", MayRead: []string{"own/newly-in-sight/#"}},
		model.Login{Username: "respelt", MayRead: []string{"a", "a/+/#"}},
	)
	require.Equal(t, []Widening{
		{Broker: "unnamed", Username: "historian", Read: []string{"site/hr/#"}, Write: []string{}},
		{Broker: "unnamed", Username: "hmi", Read: []string{}, Write: all},
		{Broker: "unnamed", Username: "laptop", New: true, Read: all, Write: []string{}},
	}, Of([]*Record{Between(before, after)}, nil).Widened)

	unseen := Of([]*Record{Between(before, new(model.Result))}, nil)
	require.Empty(t, unseen.Widened)
	require.Contains(t, unseen.Brokers[0].Notes, "The access rules were not seen in this period, so rights may have widened.")
}
