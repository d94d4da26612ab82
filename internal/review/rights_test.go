package review

import (
	"testing"
	"time"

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
	}, Of([]*Record{Between(LookAt(before), LookAt(after))}, nil).Widened)

	unseen := Of([]*Record{Between(LookAt(before), LookAt(new(model.Result)))}, nil)
	require.Empty(t, unseen.Widened)
	require.Contains(t, unseen.Brokers[0].Notes, "The access rules were not seen in this period, so rights may have widened.")
}

func TestRightsThatWidenedInAHistory(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2030, 1, n, 0, 0, 0, 0, time.UTC) }
	past := func(user, filter string, first, last int) model.PastRights {
		return model.PastRights{Login: model.Login{Username: user, MayRead: []string{filter}}, First: day(first), Last: day(last)}
	}
	rec := &Record{Now: Period{From: day(10), To: day(17), Looked: true}, Rights: []model.PastRights{
		past("long-ago", "a", 1, 2), past("long-ago", "#", 3, 16),
		past("steady", "a", 1, 16),
		past("this-week", "a", 1, 9), past("this-week", "#", 11, 16),
		past("undone", "a", 1, 11), past("undone", "#", 12, 12), past("undone", "a", 16, 16),
	}}
	require.Equal(t, []Widening{{Username: "this-week", Read: []string{"#"}, Write: []string{}}}, Of([]*Record{rec}, nil).Widened)
}
