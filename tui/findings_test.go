package tui

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
)

func TestAClientStaysSelectedAsItsFindingsChange(t *testing.T) {
	d := drive(Options{}, 80, 24, plant()).keys("j k")
	r := plant()
	r.Findings = r.Findings[1:]
	d.send(r)
	require.Regexp(t, "dash-7 +is not in the client list", d.chosen())
}

func TestAFoldIsFoundByAnyOfItsClients(t *testing.T) {
	r := crowd(3)
	r.Folds = []model.Fold{{Finding: model.Finding{Rule: "broad-filter", Severity: model.Error, Client: "client-*", Message: "3 alike"}, Count: 3}}
	for i := range r.Findings {
		r.Findings[i].Fold = 1
	}
	d := drive(Options{}, 80, 24, r).keys("/ client-000002 enter")
	require.Contains(t, d.chosen(), "client-*")
	require.Empty(t, d.selectedClient(), "a pattern is no client to ask about")
}

func TestALineToPasteBreaksOnlyAtTheEdge(t *testing.T) {
	r := plant()
	long := strings.Repeat("word ", 30) + "end"
	r.Findings[0].Steps[0].Lines = []string{long}
	require.Contains(t, drive(Options{}, 200, 24, r).keys("enter").text(), long)
	require.Contains(t, drive(Options{}, 80, 24, r).keys("enter").text(), "\n"+long[:79]+"↩")
}
