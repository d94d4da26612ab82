package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	"mqttaudit/rates"
)

func TestJSONRowByRowIsTheSameAsInOnePiece(t *testing.T) {
	const awkward = "a\u202e<b>\n  \"clients\": [],"
	full := &model.Result{Site: awkward, Findings: []model.Finding{{Client: awkward, Evidence: []string{"one", "two"}}, {}}}
	full.Clients = []model.Client{{Session: &model.Session{ID: awkward}}, {Session: &model.Session{Sources: []string{}}}}
	full.Subscriptions = []model.Subscription{{Holding: &model.Holding{Filter: awkward}, Load: new(rates.Load)}}
	full.Topics = []rates.Topic{{Name: awkward}, {Name: "b"}}
	full.Broker.Sys = map[string]string{"clients": "2"}

	for name, r := range map[string]*model.Result{"rows": full, "nil lists": {}, "an empty list": {Findings: []model.Finding{}}} {
		t.Run(name, func(t *testing.T) {
			var want, got strings.Builder
			require.NoError(t, JSON[*model.Result]().Write(&want, r, Style{}))
			require.NoError(t, auditJSON(&got, r, Style{}))
			require.Equal(t, want.String(), got.String())
		})
	}
}
