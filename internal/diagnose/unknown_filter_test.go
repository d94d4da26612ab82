package diagnose

import (
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
)

// oneLogin is access rules that give every client the same login.
type oneLogin struct {
	model.AccessRules
	login model.Login
}

func (r oneLogin) LoginsOf(*model.Session) ([]model.Login, bool) { return []model.Login{r.login}, true }

func TestAClientWithUnknownFiltersGetsAStepThatChangesNothing(t *testing.T) {
	hmi := &model.Client{Session: &model.Session{ID: "hmi-2", User: "hmi"}}
	s := &model.Snapshot{Rules: oneLogin{login: model.Login{MayRead: []string{"site/a/#"}}}}
	cause := func() model.Cause {
		w := &walker{Facts: Facts{Snapshot: s}}
		w.filtersUnknown(hmi)
		return w.list[0].Cause
	}
	require.NotContains(t, cause().Next, "site/a/#", "the rules may not be in force")

	s.Coverage.Access.Complete = true
	require.Contains(t, cause().Next, "site/a/#")
	require.Equal(t, []string{"mqttaudit why 'FILTER' -u 'hmi' --password-file FILE"}, cause().Step.Lines)

	hmi.User = hmi.ID
	require.NotContains(t, cause().Next, " -u ", "with use_username_as_clientid, that would throw the client off")
}
