package report

import (
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
)

func TestNotesAloneFailNoCheck(t *testing.T) {
	findings := []model.Finding{{Rule: "a", Severity: model.Info}, {Rule: "b", Severity: model.Warning}}
	require.Equal(t, notesOnly, shownStatus(findings, model.Check{Rule: "a", Status: model.Fail, Complete: true}))
	require.Equal(t, model.Partial, shownStatus(findings, model.Check{Rule: "a", Status: model.Fail}))
	require.Equal(t, model.Fail, shownStatus(findings, model.Check{Rule: "b", Status: model.Fail}))
}
