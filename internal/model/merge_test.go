package model

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/wire"
	"mqttaudit/rates"
)

func second(n int) time.Time { return time.Unix(1e9+int64(n), 0) }

func filters(st *State, now int) (out []string) {
	for _, sub := range st.Snapshot(second(0), second(now)).Subscriptions {
		out = append(out, sub.Client+" "+sub.Filter)
	}
	return out
}

var laptop = Listing{Subscriptions: []Subscription{{Client: "laptop", Filter: "#"}}}

func TestOneMissedPollEndsNothing(t *testing.T) {
	st := NewState()
	api := st.Source("api", Poll)
	api.List(second(0), laptop)
	api.List(second(5), Listing{})
	api.List(second(10), laptop)
	require.Equal(t, second(0), st.Snapshot(second(0), second(10)).Subscriptions[0].Since)
	api.List(second(15), Listing{})
	require.Equal(t, []string{"laptop #"}, filters(st, 15))
	api.List(second(20), Listing{Omits: "It was cut short.", Short: true})
	require.Equal(t, []string{"laptop #"}, filters(st, 20))
	api.List(second(25), Listing{})
	require.Empty(t, filters(st, 25))
}

func TestListingsOutliveALogThatMissedTheEnd(t *testing.T) {
	st := NewState()
	st.Source("log", Stream).Subscribed(second(0), laptop.Subscriptions[0])
	api := st.Source("api", Poll)
	api.List(second(100), Listing{})
	require.Len(t, filters(st, 100), 1)
	api.List(second(105), Listing{})
	require.Empty(t, filters(st, 105))
}

func TestLiveEndOutweighsAFile(t *testing.T) {
	for persistent, want := range map[*bool]int{nil: 0, yes: 1} {
		st := NewState()
		st.Source("file", File).List(second(0), Listing{Clients: []Client{{ID: "laptop", Persistent: persistent}}, Subscriptions: laptop.Subscriptions})
		live := st.Source("$SYS", Stream)
		live.Follow(second(1))
		live.Disconnected(second(2), "laptop")
		require.Len(t, filters(st, 3), want)
		live.Connected(second(4), Client{ID: "laptop"}, true)
		require.Empty(t, filters(st, 5), "a clean connect ends the stored session")
	}
}

func TestCoverageComparesLikeWithLike(t *testing.T) {
	st := NewState()
	live := st.Source("$SYS", Stream)
	live.Follow(second(0))
	live.Subscribed(second(1), Subscription{Client: "a", Filter: "ends/later"})
	st.Count(Reading{Stat: StatSubscriptions, Value: 2, At: second(2)})
	st.Count(Reading{Stat: StatShared, At: second(2)})
	st.CountsCurrent(second(2))
	live.Unsubscribed(second(3), "a", "ends/later")
	live.Subscribed(second(3), Subscription{Client: "a", Filter: "new/1"})
	live.Subscribed(second(3), Subscription{Client: "a", Filter: "new/2"})
	require.Equal(t, new(1), st.Snapshot(second(0), second(4)).Coverage.UnseenSubscriptions)

	live.Interrupted(second(5))
	st.CountsCurrent(second(9))
	require.Equal(t, new(2), st.Snapshot(second(0), second(9)).Coverage.UnseenSubscriptions, "what may have changed is no longer known")
}

func TestMemoryFollowsLiveClients(t *testing.T) {
	log := NewState().Source("log", Stream)
	for i := range 10 * keepEnded {
		id := fmt.Sprint("auto-", i)
		log.Connected(second(i), Client{ID: id}, i%2 == 0)
		log.Subscribed(second(i), Subscription{Client: id, Filter: "a"})
		log.Disconnected(second(i), id)
		log.Unsubscribed(second(i), "service", id)
	}
	require.Less(t, len(log.sessions), 3*keepEnded)
	require.Less(t, log.subs, 4*keepEnded)
}

func TestLongRunsAreJudgedByRecentRates(t *testing.T) {
	st, meter := NewState(), rates.NewMeter(10)
	st.Branch(Branch{Filter: "#", Measured: true})
	st.Source("api", Poll).List(second(0), laptop)
	for s := range 20_000 {
		for range 1 + 9*(s/19_000) {
			meter.Counter.Add([]wire.Publish{{Topic: []byte("a")}}, false)
		}
		meter.Tick(second(s), time.Second)
	}
	s := st.Snapshot(second(0), second(20_000))
	s.Measure(meter, 0)
	require.InDelta(t, 1.45, s.Subscriptions[0].Value(), 1e-9)
	s.PreferRecent()
	require.InDelta(t, 10, s.Subscriptions[0].Value(), 1e-9)
	require.InDelta(t, 10, s.Clients[0].Value(), 1e-9)
}

// counted has the broker's counts say that it holds one client with one subscription.
func counted(st *State, at int) *Coverage {
	for stat, n := range map[Stat]int64{StatSubscriptions: 1, StatShared: 0, StatSessions: 1, StatConnected: 1} {
		st.Count(Reading{Stat: stat, Value: n, At: second(at)})
	}
	st.CountsCurrent(second(at))
	return &st.Snapshot(second(at-5), second(at)).Coverage
}

func TestCountsThatAddUpProveNothingOfOldEvidence(t *testing.T) {
	st := NewState()
	st.Source("file", File).List(second(0), laptop)
	require.True(t, counted(st, 30).Subscriptions.Complete)
	require.False(t, counted(st, 3000).Subscriptions.Complete)
	require.False(t, counted(st, 3000).Clients.Complete)

	log := st.Source("log", Stream)
	log.Sees(SeesSubscribes)
	log.Follow(second(-10))
	require.True(t, counted(st, 3000).Subscriptions.Complete, "a live log would have shown a change")
	log.Reconfigured(second(100))
	require.False(t, counted(st, 3000).Subscriptions.Complete, "it may no longer log subscribes")
}

func TestCopiedLogVouchesForNothingHoweverRecent(t *testing.T) {
	st := NewState()
	log := st.Source("log", Stream)
	log.Sees(SeesConnects | SeesSubscribes | SeesRefusals)
	log.Connected(second(0), Client{ID: "hmi"}, true)
	log.Subscribed(second(0), Subscription{Client: "hmi", Filter: "site/a"})
	cov := counted(st, 6)
	require.Equal(t, []bool{false, false, false}, []bool{cov.Clients.Complete, cov.Subscriptions.Complete, cov.Refusals.Complete})
	log.Follow(second(1))
	cov = counted(st, 6)
	require.Equal(t, []bool{true, true, true}, []bool{cov.Clients.Complete, cov.Subscriptions.Complete, cov.Refusals.Complete})
}

func TestLogFromTheBrokersStartSettlesSharedSubscriptions(t *testing.T) {
	for _, fromStart := range []bool{true, false} {
		st := NewState()
		log := st.Source("log", Stream)
		if fromStart {
			log.SharesEnded()
		}
		log.Reconfigured(second(0))
		log.Sees(SeesConnects | SeesSubscribes)
		log.Connected(second(1), Client{ID: "historian", Persistent: yes}, false)
		log.Subscribed(second(1), Subscription{Client: "historian", Filter: "site/+/telemetry"})
		log.Follow(second(2))
		for _, stat := range []Stat{StatSubscriptions, StatSessions, StatConnected} {
			st.Count(Reading{Stat: stat, Value: 1, At: second(90)})
		}
		st.CountsCurrent(second(90))
		seen := st.Snapshot(second(80), second(90)).Coverage.Subscriptions
		require.Equal(t, fromStart, seen.Complete)
		if !fromStart {
			require.Contains(t, seen.Remedy, "historian")
		}
	}
}

func TestRefusalsAreInSightOnlyWhileTheyAreLogged(t *testing.T) {
	for epochs, want := range map[string]bool{"on": true, "on on": true, "off on": false, "on off": false, "on off on": false} {
		st := NewState()
		log := st.Source("log", Stream)
		log.Sees(SeesConnects)
		log.Follow(second(0))
		for i, logging := range strings.Fields(epochs) {
			if log.Reconfigured(second(i)); i == 0 {
				log.Connected(second(0), Client{ID: "hmi"}, true)
			}
			if logging == "on" {
				log.Sees(SeesRefusals)
			}
		}
		require.Equal(t, want, counted(st, 10).Refusals.Complete, epochs)
	}
}

func TestCountsDisproveAFilterFromBeforeARestart(t *testing.T) {
	st := NewState()
	log := st.Source("log", Stream)
	log.Sees(SeesSubscribes)
	for i, filter := range []string{"site/#", "site/a/#"} {
		log.Restarted(second(i))
		log.Connected(second(i), Client{ID: "historian", Persistent: yes}, false)
		log.Subscribed(second(i), Subscription{Client: "historian", Filter: filter})
	}
	require.Len(t, filters(st, 5), 2)
	counted(st, 10)
	require.Equal(t, []string{"historian site/a/#"}, filters(st, 10))
}

func TestPresumedSessionHidesNoOther(t *testing.T) {
	st := NewState()
	log := st.Source("log", Stream)
	log.Sees(SeesConnects | SeesSubscribes)
	log.Follow(second(0))
	log.Connected(second(0), Client{ID: "tmp"}, false)
	log.Subscribed(second(0), Subscription{Client: "tmp", Filter: "a"})
	log.Disconnected(second(1), "tmp")
	counted(st, 10)
	st.Count(Reading{Stat: StatConnected, At: second(10)})
	require.False(t, st.Snapshot(second(5), second(10)).Coverage.Subscriptions.Complete)
}
