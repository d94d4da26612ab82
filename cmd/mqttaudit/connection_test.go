package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
)

func TestTransports(t *testing.T) {
	t.Parallel()
	ca := bt.NewCA(t)
	client := ca.Issue(t, "auditor", time.Hour)
	listener := func(cert *bt.Cert, more string) (string, string) {
		port := bt.FreePort(t)
		conf := fmt.Sprintf("listener %d 127.0.0.1\nsocket_domain ipv4\n%s\n", port, more)
		if cert != nil {
			conf += fmt.Sprintf("cafile %s\ncertfile %s\nkeyfile %s\n", ca.File, cert.File, cert.KeyFile)
		}
		return bt.Loopback(port), conf
	}
	good := ca.Issue(t, "127.0.0.1", time.Hour)
	tls, c1 := listener(good, "")
	mutual, c2 := listener(good, "require_certificate true")
	ws, c3 := listener(nil, "protocol websockets")
	wss, c4 := listener(good, "protocol websockets")
	expired, c5 := listener(ca.Issue(t, "127.0.0.1", -time.Hour), "")
	misnamed, c6 := listener(ca.Issue(t, "other.example", time.Hour), "")
	m := bt.StartMosquitto(t, c1, c2, c3, c4, c5, c6)
	bt.Connect(t, m.Address, "gw").Repeat(0, "site/a")

	for name, c := range map[string]struct {
		args []string
		fail string
	}{
		"TLS":             {args: []string{"mqtts://" + tls, "--cafile", ca.File, "--alpn", "mqtt"}},
		"insecure":        {args: []string{"ssl://" + expired, "--insecure"}},
		"mutual TLS":      {args: []string{"mqtts://" + mutual, "--cafile", ca.File, "--cert", client.File, "--key", client.KeyFile}},
		"WebSocket":       {args: []string{"ws://" + ws + "/mqtt?token=hunter2", "--header", "Authorization: Bearer hunter2"}},
		"WebSocket 3.1.1": {args: []string{"ws://" + ws, "--protocol", "3.1.1"}},
		"WebSocket TLS":   {args: []string{"wss://" + wss + "/mqtt", "--cafile", ca.File}},
		"untrusted":       {[]string{"mqtts://" + tls}, "not trusted"},
		"expired":         {[]string{"mqtts://" + expired, "--cafile", ca.File}, "has expired"},
		"wrong name":      {[]string{"mqtts://" + misnamed, "--cafile", ca.File}, "for another name"},
		"no client cert":  {[]string{"mqtts://" + mutual, "--cafile", ca.File}, "client certificate"},
		"plain to TLS":    {[]string{tls}, "mqtts://"},
		"TLS to plain":    {[]string{"mqtts://" + m.Address}, "use mqtt://"},
		"ws to plain":     {[]string{"ws://u:hunter2@" + m.Address + "/?token=hunter2"}, "use mqtt://"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := startAudit(t, append(c.args, "--for", "500ms")...)
			if c.fail == "" {
				require.Positive(t, p.outcome().Totals.Messages)
			} else {
				require.Equal(t, 2, p.wait())
				require.Contains(t, p.stderr.String(), c.fail)
			}
			require.NotContains(t, p.stdout.String()+p.stderr.String(), "hunter2")
		})
	}
}

func TestLogin(t *testing.T) {
	t.Parallel()
	passwords := bt.WriteFile(t, "passwords", "")
	require.NoError(t, exec.Command(bt.Need(t, "mosquitto_passwd"), "-b", passwords, "auditor", "hunter2").Run())
	m := bt.StartMosquitto(t, "allow_anonymous false", "password_file "+passwords)

	fromEnv := command(t, "audit", m.Address, "-u", "auditor", "--for", "0", "--format", "json")
	fromEnv.cmd.Env = append(os.Environ(), "MQTTAUDIT_PASSWORD=hunter2")
	require.NoError(t, fromEnv.cmd.Start())
	require.Equal(t, "auditor", fromEnv.outcome().Broker.Login)
	require.NotContains(t, fromEnv.stdout.String(), "hunter2")
	require.Equal(t, 3, startAudit(t, m.Address, "-u", "auditor", "--for", "0", "--password-file", bt.WriteFile(t, "pw", "\ufeffhunter2\r\n")).wait())

	wrong := startAudit(t, "mqtt://auditor:not-it@"+m.Address)
	require.Equal(t, 2, wrong.wait())
	require.Contains(t, wrong.stderr.String(), "0x87 not authorized")
	require.NotContains(t, wrong.stderr.String(), "not-it")
}

func TestBrokerThatAllowsOneConnectionPerLogin(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, "use_username_as_clientid true")
	bt.ConnectAs(t, m.Address, bt.Login{ID: "gw", User: "gw"}).Repeat(0, "site/a")
	o := startAudit(t, m.Address, "-u", "auditor", "--for", "2s").outcome()
	require.Empty(t, o.Coverage.Gaps)
	require.Equal(t, "mosquitto", o.Broker.Product)
	require.Positive(t, o.Totals.Messages)
}

func TestBrokerRestart(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, bt.LogTopics)
	p := startAudit(t, m.Address, "-t", "site/#", "--for", "8s")
	awaitProbe(t, m, "site/#")
	bt.Connect(t, m.Address, "laptop").Subscribe("#", 0).Sync()
	ticks := bt.Connect(t, m.Address, "ticks").Subscribe("$SYS/broker/uptime", 0x20)
	bt.Until(t, "a tick", func() bool { n, _, _ := ticks.Received(); return n > 0 })
	m.Stop()
	m.Run(t)
	m.AwaitLog(t, " site/#\n", 2)
	bt.Connect(t, m.Address, "gw").Publish("site/a", 0, nil)

	o := p.outcome()
	require.EqualValues(t, 1, o.Totals.Messages)
	require.Empty(t, o.held())
	gap := o.Coverage.Gaps[slices.IndexFunc(o.Coverage.Gaps, func(g model.Gap) bool { return g.Source == "probe" })]
	require.Equal(t, model.GapDisconnected, gap.Kind)
	require.InDelta(t, 8, o.Totals.Seconds+gap.Seconds, 0.5)
}
