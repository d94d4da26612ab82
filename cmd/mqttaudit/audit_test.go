package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	bt "mqttaudit/internal/testkit/brokertest"
	"mqttaudit/rules"
)

const plantPolicy = `
clients:
  - {id: "historian-*", role: historian}
  - {id: "gw-*", role: gateway}
  - {id: hmi-1, role: hmi}
  - {id: laptop, role: engineering}
wildcards:
  - {client: "historian-*", filter: "site/+/telemetry/#", owner: OT, purpose: Record}
`

// startPlant connects four culprits, and three innocent clients.
func startPlant(t *testing.T, m *bt.Mosquitto) {
	bt.Connect(t, m.Address, "laptop").Subscribe("site/#", 0)
	bt.Connect(t, m.Address, "a stranger").Subscribe("site/a/state", 0)
	bt.Connect(t, m.Address, "hmi-1").Subscribe("site/a/telemetry/+", 0)
	bt.Connect(t, m.Address, "historian-lossy").Subscribe("site/c/telemetry/#", 0)
	bt.Connect(t, m.Address, "historian-starved").Subscribe("site/b/telemetry/#", 1)
	bt.Connect(t, m.Address, "historian-good").Subscribe("site/a/telemetry/#", 1)
	bt.Connect(t, m.Address, "gw-1").Repeat(1, "site/a/telemetry/t", "site/c/telemetry/t").Repeat(0, "site/b/telemetry/t", "site/a/debug")
}

func TestNamesEachCulpritAndNoInnocent(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"5", "3.1.1"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			m := bt.StartMosquitto(t, bt.LogTopics, bt.DynamicSecurity(t, "site/#", "$SYS/#"))
			p := startAudit(t, m.Address, "--protocol", protocol, "--for", "5s", "-t", "secret/#", "-t", "site/#", "--policy", bt.WriteFile(t, "p.yaml", plantPolicy))
			m.AwaitLog(t, " 0 site/#", 1)
			startPlant(t, m)

			o := p.outcome()
			require.ElementsMatch(t, []string{
				"warning broad-filter laptop site/#",
				"warning unknown-client a stranger ",
				"error historian-qos0 historian-lossy site/c/telemetry/#",
				"error historian-qos0 historian-starved site/b/telemetry/#",
				"warning suback-rejected self secret/#",
			}, o.findings(coreRules...))
			require.Equal(t, 1, o.code)
			require.Equal(t, protocol, o.Broker.Protocol)
			require.Equal(t, "mosquitto", o.Broker.Product)
			require.Equal(t, new(0), o.Coverage.UnseenSubscriptions)
			require.Equal(t, new(0), o.Coverage.UnseenClients)
		})
	}
}

func TestStockBrokerIsNeverAllClear(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t)
	bt.Connect(t, m.Address, "laptop").Subscribe("site/#", 0)
	bt.Connect(t, m.Address, "gw-1").Repeat(0, "site/a", "site/b", "site/c", "site/d")
	o := startAudit(t, m.Address, "--for", "5s").outcome()
	require.Equal(t, 3, o.code)
	require.Empty(t, o.findings(coreRules...))
	require.Contains(t, o.Coverage.Summary, "1 subscription and 2 clients are out of sight; the broker sends")
	require.InDelta(t, 1, *o.Coverage.FanOut, 0.15)
	require.Equal(t, model.Partial, o.check("broad-filter").Status)
	require.Contains(t, o.check("broad-filter").Reason, "--log FILE")
	require.Equal(t, model.NotChecked, o.check("unknown-client").Status)
}

func TestCountsFromBeforeTheAuditProveNothing(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, "sys_interval 600")
	bt.Connect(t, m.Address, "laptop").Subscribe("site/#", 0)
	o := startAudit(t, m.Address, "--for", "1s").outcome()
	require.Equal(t, model.Partial, o.check("broad-filter").Status)
	require.Nil(t, o.Coverage.UnseenSubscriptions)
}

func TestEmptyBrokerIsNoAllClear(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, "log_type all")
	o := startAudit(t, m.Address, "--log", m.Log, "--for", "3s", "--policy", bt.WriteFile(t, "p.yaml", plantPolicy)).outcome()
	require.Contains(t, o.check("broad-filter").Reason, "No client but the auditor is in sight")
	require.Equal(t, 3, o.code)
}

func TestDoesNoHarm(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, "log_type all")
	startAudit(t, m.Address, "--for", "1s", "-t", "$share/workers/jobs/#").outcome()
	m.AwaitLog(t, " disconnected.", 2)
	log, err := os.ReadFile(m.Log)
	require.NoError(t, err)
	require.Len(t, regexp.MustCompile(`as mqttaudit[a-z0-9]{14} \(p5, c1`).FindAll(log, -1), 2)
	require.Contains(t, string(log), " 0 jobs/#")
	require.NotRegexp(t, `\$share|Received PUBLISH|Will message specified \(`, string(log))

	p := start(t, "audit", m.Address, "--client-id", "historian-1", "--policy", bt.WriteFile(t, "p.yaml", plantPolicy))
	require.Equal(t, 2, p.wait())
	require.Contains(t, p.stderr.String(), "would throw that client off")
}

func TestInitApprovesNothing(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, bt.LogTopics)
	p := start(t, "init", "mqtt://auditor:hunter2@"+m.Address, "--for", "2s", "-t", "site/#")
	m.AwaitLog(t, " 0 site/#", 1)
	bt.Connect(t, m.Address, `dash "1": #`).Subscribe("#", 0)
	require.Zero(t, p.wait(), p.stderr.String())
	path := filepath.Join(p.cmd.Dir, "mqttaudit.yaml")
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NotContains(t, string(text), "hunter2")

	site, err := policy.Parse(text, rules.IDs())
	require.NoError(t, err)
	require.Equal(t, policy.Settings{Broker: "mqtt://" + m.Address, Username: "auditor", Branches: policy.List{"site/#"}}, site.Settings)
	require.Empty(t, site.Clients)
	require.Empty(t, site.Wildcards)

	confirmed, err := policy.Parse(regexp.MustCompile(`(?m)^#  `).ReplaceAll(text, []byte("  ")), rules.IDs())
	require.NoError(t, err)
	require.Equal(t, []policy.ClientEntry{{ID: `dash "1": #`, Role: policy.Dashboard}, {ID: "mqttaudit*", Username: "auditor", Role: policy.Other}}, confirmed.Clients)
	require.Equal(t, "#", confirmed.Wildcards[0].Filter)

	again := start(t, "init", m.Address, "-o", path)
	require.Equal(t, 2, again.wait())
	require.Contains(t, again.stderr.String(), "never overwritten")
}
