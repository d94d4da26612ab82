package report

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
)

func TestJSONHasNullForUnknownAndEveryField(t *testing.T) {
	r := &model.Result{Findings: []model.Finding{{Filter: "a/#", Fold: 1}}, Folds: []model.Fold{{Finding: model.Finding{Client: "dev-*"}, Count: 7}}}
	r.Clients = []model.Client{{Session: &model.Session{Address: "192.0.2.7:1"}}}
	type object map[string]any
	var got struct {
		Broker                   object
		Findings, Folds, Clients []object
	}
	require.NoError(t, json.Unmarshal([]byte(written(t, "json", r, Style{})), &got))
	require.Subset(t, got.Broker, object{"url": nil, "product": nil, "version": nil, "protocol": nil})
	require.Subset(t, got.Findings[0], object{"client": nil, "filter": "a/#", "fold": 1.0})
	require.Subset(t, got.Folds[0], object{"client": "dev-*", "filter": nil, "count": 7.0})
	require.Subset(t, got.Clients[0], object{"id": nil, "address": "192.0.2.7:1", "role": nil, "self": false})
}

func TestJSONEscapesInvisibleCharactersWhereverItIsFlushed(t *testing.T) {
	var names []string
	for n := range 200 {
		names = append(names, "é<\n"+strings.Repeat("\u202e\U000e0041", 3*n))
	}
	var text strings.Builder
	require.NoError(t, JSON[[]string]().Write(&text, names, Style{}))
	require.False(t, strings.ContainsAny(text.String(), "\u202e\U000e0041<"))
	var got []string
	require.NoError(t, json.Unmarshal([]byte(text.String()), &got))
	require.Equal(t, names, got)
}
