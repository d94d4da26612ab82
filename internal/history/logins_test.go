package history

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
)

// look records one run, a day after the last, and returns what the history then knows.
func (p *plant) look(fill func(*model.Result)) []model.Use {
	p.open()
	result := p.pass(day)
	fill(result)
	p.recorder.Observe(result, nil)
	require.NoError(p.t, p.recorder.Close())
	uses, err := p.recorder.Uses()
	require.NoError(p.t, err)
	return uses
}

func TestUsesAddUpUntilTheyExpire(t *testing.T) {
	t.Parallel()
	p := newPlant(t)
	p.retention = 3 * day
	gateway := func(name string) func(*model.Result) {
		return func(r *model.Result) {
			r.Clients = []model.Client{
				{Session: &model.Session{ID: "gw", User: "press", Topics: []string{name}, Will: new("status/gw")}},
				{Session: &model.Session{ID: "mqttaudit", User: "auditor", Self: true}},
				{Session: &model.Session{ID: "of-no-known-login", Topics: []string{"x"}}},
			}
			for _, c := range r.Clients {
				r.Subscriptions = append(r.Subscriptions, model.Subscription{Holding: &model.Holding{Client: c.ID, Filter: "cmd/gw"}})
			}
		}
	}
	use := func(kind model.UseKind, filter string) model.Use {
		return model.Use{Username: "press", Client: "gw", Kind: kind, Filter: filter}
	}
	always := []model.Use{use(model.Holds, "cmd/gw"), use(model.Wills, "status/gw"), use(model.Publishes, "site/press/speed")}
	p.look(gateway("reports/press"))
	require.ElementsMatch(t, append(always, use(model.Publishes, "reports/press")), p.look(gateway("site/press/speed")))
	p.now = p.now.Add(week)
	require.ElementsMatch(t, always, p.look(gateway("site/press/speed")))
}

func TestRightsHaveARowForEachChange(t *testing.T) {
	t.Parallel()
	p := newPlant(t)
	for _, filter := range []string{"site/a/#", "site/a/#", "#", "", "#"} {
		p.look(func(r *model.Result) {
			r.Access = &model.AccessReview{Logins: []model.Login{{Username: "auditor"}}}
			if filter != "" {
				r.Access.Logins = append(r.Access.Logins, model.Login{Username: "hmi", MayRead: []string{filter}, Clients: []string{p.now.String()}})
			}
		})
	}
	records, err := Read(p.path, Query{Now: p.now, Since: week})
	require.NoError(t, err)
	on := func(n time.Duration) time.Time { return monday.Add(n * day) }
	hmi := func(filter string) model.Login { return model.Login{Username: "hmi", MayRead: []string{filter}} }
	require.Equal(t, []model.PastRights{
		{Login: model.Login{Username: "auditor"}, First: on(1), Last: on(5)},
		{Login: hmi("site/a/#"), First: on(1), Last: on(2)},
		{Login: hmi("#"), First: on(3), Last: on(3)},
		{Login: hmi("#"), First: on(5), Last: on(5)},
	}, records[0].Rights)
}
