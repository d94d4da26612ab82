package report

import (
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/audit"
)

func TestNotesAloneFailNoCheck(t *testing.T) {
	findings := []audit.Finding{{Rule: "a", Severity: audit.Info}, {Rule: "b", Severity: audit.Warning}}
	require.Equal(t, notesOnly, shownStatus(findings, audit.Check{Rule: "a", Status: audit.Fail, Complete: true}))
	require.Equal(t, audit.Partial, shownStatus(findings, audit.Check{Rule: "a", Status: audit.Fail}))
	require.Equal(t, audit.Fail, shownStatus(findings, audit.Check{Rule: "b", Status: audit.Fail}))
}
