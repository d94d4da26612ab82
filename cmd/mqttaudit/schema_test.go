package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	bt "mqttaudit/internal/testkit/brokertest"
	"mqttaudit/internal/testkit/schema"
)

func TestWhatIsWrittenFitsTheSchemas(t *testing.T) {
	t.Parallel()
	result, err := schema.ExactResult()
	require.NoError(t, err)
	policy, err := schema.Policy()
	require.NoError(t, err)
	m := bt.StartMosquitto(t, bt.LogSubscribes)
	bt.Connect(t, m.Address, "historian-1").Subscribe("site/#", 0).Repeat(0, "site/a")
	starter, confirmed := filepath.Join(t.TempDir(), "starter.yaml"), filepath.Join(t.TempDir(), "confirmed.yaml")
	starting := start(t, "init", m.Address, "-t", "site/#", "--log", m.Log, "--for", "2s", "-o", starter)

	for name, p := range map[string]*process{
		"demo":        start(t, "demo", "--for", "3s", "--format", "json"),
		"live":        startAudit(t, m.Address, "-t", "site/#", "--log", m.Log, "--retained", "--for", "2s"),
		"a log alone": startAudit(t, "--log", m.Log),
	} {
		require.NotEqual(t, 2, p.wait(), "%s", &p.stderr)
		require.NoError(t, schema.Validate(result, p.stdout.Bytes()), name)
	}

	require.Zero(t, starting.wait(), "%s", &starting.stderr)
	require.Positive(t, confirmEntries(t, starter, confirmed))
	for _, file := range []string{starter, confirmed} {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		require.NoError(t, schema.Validate(policy, text), "%s", text)
	}
}
