package coverage

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
)

func second(n int64) time.Time { return time.Unix(1e9+n, 0) }

// sound is a log that has been live since second 10, and a count that added up at 20.
func sound() *Evidence {
	return &Evidence{
		Since: second(10), Until: second(60), Clients: 1,
		Observations: []model.Observation{{Source: "log", Facts: model.StateFacts | model.Connects, From: second(10), To: second(60)}},
		Counts:       map[model.Facts]Count{model.Clients: {Current: true, AddedUp: second(20)}},
		Presumed:     map[model.Facts]int{},
	}
}

func TestTheRule(t *testing.T) {
	gap := func(g model.Gap) func(*Evidence) {
		g.Affects = model.Clients | model.Connects
		return func(e *Evidence) { e.Gaps = append(e.Gaps, g) }
	}
	count := func(c Count) func(*Evidence) { return func(e *Evidence) { e.Counts[model.Clients] = c } }
	for name, c := range map[string]struct {
		change            func(*Evidence)
		clients, connects Lack
	}{
		"sound":                        {func(*Evidence) {}, Nothing, Nothing},
		"no source":                    {func(e *Evidence) { e.Observations = nil }, NotObserved, NotObserved},
		"it ends early":                {func(e *Evidence) { e.Observations[0].To = second(59) }, NotObserved, NotObserved},
		"it begins after the count":    {func(e *Evidence) { e.Observations[0].From = second(21) }, KeptChanging, Nothing},
		"no count":                     {func(e *Evidence) { e.Counts = nil }, NoCount, Nothing},
		"a listing needs no count":     {func(e *Evidence) { e.Counts, e.Observations[0].Exhaustive = nil, true }, Nothing, Nothing},
		"clients cannot vouch for all": {func(e *Evidence) { e.Counts, e.Observations[0].EachClientFromItsStart = nil, true }, NoCount, Nothing},
		"an old count":                 {count(Count{}), OldCount, Nothing},
		"the broker counts more":       {count(Count{Current: true, Unseen: 2}), HasUnseen, Nothing},
		"one is presumed":              {func(e *Evidence) { e.Presumed[model.Clients] = 1 }, HasPresumed, Nothing},
		"nobody is in sight":           {func(e *Evidence) { e.Clients = 0 }, NoClients, Nothing},
		"an open gap":                  {gap(model.Gap{Source: "log"}), HasGap, HasGap},
		"a gap after the count":        {gap(model.Gap{Source: "log", Over: true, Ended: second(30)}), HasGap, HasGap},
		"a gap before the count":       {gap(model.Gap{Source: "log", Over: true, Ended: second(15)}), Nothing, HasGap},
		"a gap before the audit":       {gap(model.Gap{Source: "log", Over: true, Ended: second(5)}), Nothing, Nothing},
		"another source's gap":         {gap(model.Gap{Source: "api"}), Nothing, Nothing},
		"a contradiction":              {gap(model.Gap{Source: "api", Code: model.CountDisagrees}), HasGap, HasGap},
	} {
		e := sound()
		c.change(e)
		require.Equal(t, c.clients, e.Of(model.Clients).Lack, name)
		require.Equal(t, c.connects, e.Of(model.Connects).Lack, name)
	}
}

func TestWatchingEachClientIsABaselineOnlyIfAllAreKnown(t *testing.T) {
	e := sound()
	require.Equal(t, BeganEarlier, e.Of(model.Refusals).Lack)
	e.Observations[0].EachClientFromItsStart = true
	require.True(t, e.Of(model.Refusals).Complete())
	e.Counts = nil
	require.Equal(t, BeganEarlier, e.Of(model.Refusals).Lack)
}

func TestWhatACountProves(t *testing.T) {
	for _, c := range []struct {
		Tally
		alone, accounted Comparison
	}{
		{Tally{Count: 2, Confirmed: 2, Presumed: 1}, OnlyConfirmed, OnlyConfirmed},
		{Tally{Count: 3, Confirmed: 2, Presumed: 1}, Unclear, AllExist},
		{Tally{Count: 3, Confirmed: 2, Presumed: 1, Possible: 1}, Unclear, Unclear},
		{Tally{Count: 3, Confirmed: 2, Presumed: 1, Changing: 1}, Unclear, Unclear},
		{Tally{Count: 3, Confirmed: 2}, Unclear, Impossible},
		{Tally{Count: 1, Confirmed: 2}, Impossible, Impossible},
	} {
		require.Equal(t, c.alone, c.Compare(false), c.Tally)
		require.Equal(t, c.accounted, c.Compare(true), c.Tally)
	}
}
