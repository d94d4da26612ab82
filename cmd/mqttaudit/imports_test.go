package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// TestTheFlowRunsOneWay holds the packages to docs/architecture.md.
func TestTheFlowRunsOneWay(t *testing.T) {
	t.Parallel()
	sources := []string{"probe", "sysreader", "internal/capture"}
	outputs := []string{"tui", "internal/report", "internal/history", "internal/review", "internal/serve"}
	everything := slices.Concat(sources, outputs, []string{"rules", "rates", "internal/audit", "internal/show", "internal/topic", "internal/wire"})
	forbidden := map[string][]string{"internal/topic": everything, "internal/wire": everything}
	for _, p := range []string{"rules", "rates", "internal/audit"} {
		forbidden[p] = slices.Concat(sources, outputs)
	}
	for _, p := range sources {
		forbidden[p] = append([]string{"rules"}, outputs...)
	}
	for _, p := range outputs {
		forbidden[p] = sources
	}
	for from, others := range forbidden {
		out, err := exec.Command("go", "list", "-f", "{{join .Deps \"\\n\"}}", "mqttaudit/"+from).Output()
		require.NoError(t, err)
		for _, other := range others {
			require.False(t, slices.Contains(strings.Fields(string(out)), "mqttaudit/"+other), "%s depends on %s", from, other)
		}
	}
}
