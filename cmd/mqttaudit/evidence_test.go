//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
)

func TestNamesAFilterFromBeforeTheAudit(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, bt.LogSubscribes, "persistence true")
	bt.ConnectAs(t, m.Address, bt.Login{ID: "laptop", V311: true, Persistent: true}).Subscribe("site/#", 0)
	bt.Connect(t, m.Address, "gw-1").Repeat(0, "site/a")
	m.Signal(syscall.SIGUSR1)
	db := filepath.Join(m.Dir, "mosquitto.db")
	bt.Until(t, "the database", func() bool { _, err := os.Stat(db); return err == nil })
	// Mosquitto buffers its standard output, so ask until some comes out.
	bt.Until(t, "the tree", func() bool {
		m.Signal(syscall.SIGUSR2)
		tree, _ := os.ReadFile(m.Stdout)
		return strings.Contains(string(tree), "laptop")
	})

	for name, evidence := range map[string][]string{"log": {"--log", m.Log}, "database": {"--snapshot", db}, "tree": {"--snapshot", m.Stdout}} {
		want := []string{"warning broad-filter laptop site/#"}
		require.Equal(t, want, startAudit(t, evidence...).outcome().findings(coreRules...), name)
		o := startAudit(t, append(evidence, m.Address, "--for", "2500ms")...).outcome()
		require.Equal(t, want, o.findings(coreRules...), name)
		require.Equal(t, new(0), o.Coverage.UnseenSubscriptions, name)
		require.Positive(t, o.Subscriptions[0].Value(), name)
	}
}

func TestWellRunSiteIsAllClear(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, "log_type all")
	bt.ConnectAs(t, m.Address, bt.Login{ID: "historian-1", Persistent: true}).Subscribe("site/a/telemetry/#", 1)
	bt.Connect(t, m.Address, "gw-1").Repeat(1, "site/a/telemetry/t")
	policy := bt.WriteFile(t, "p.yaml", plantPolicy+"broker: "+m.Address+"\nlog: "+m.Log)
	o := startAudit(t, "--policy", policy, "--for", "5s").outcome()
	require.Empty(t, o.findings())
	require.Empty(t, o.IncompleteChecks(), o.Checks)
	require.Zero(t, o.code)
	require.Equal(t, model.Measured, o.Client("historian-1").Basis)

	p := start(t, "audit", m.Address, "--log", m.Log, "--client-id", "gw-1")
	require.Equal(t, 2, p.wait())
	require.Contains(t, p.stderr.String(), "has a session on the broker")
}

func TestLogShowsASwallowedRefusal(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, "log_type all", bt.DynamicSecurity(t, "site/a/#"))
	hmi := bt.Connect(t, m.Address, "hmi-1")
	hmi.Try("site/b/#", 0)
	hmi.Subscribe("site/a/x", 0)
	m.AwaitLog(t, "Sending SUBACK", 2)
	log, err := os.ReadFile(m.Log)
	require.NoError(t, err)
	p := command(t, "audit", "--log", "-", "--format", "json")
	p.cmd.Stdin = strings.NewReader(string(log))
	require.NoError(t, p.cmd.Start())
	o := p.outcome()
	require.Equal(t, []string{"error suback-rejected hmi-1 site/b/#"}, o.findings())
	require.Equal(t, []string{"hmi-1 site/a/x 0"}, o.held())
}

func TestFailedSourceIsAGap(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t)
	o := startAudit(t, m.Address, "--snapshot", "missing.db", "--for", "0").outcome()
	require.Equal(t, "snapshot missing.db", o.Coverage.Gaps[0].Source)
	require.Equal(t, 2, start(t, "audit", "--snapshot", "missing.db").wait())
}
