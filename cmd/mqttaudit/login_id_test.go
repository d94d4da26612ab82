//go:build unix

package main

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	bt "mqttaudit/internal/testkit/brokertest"
)

func TestALoginThatBecomesTheIDThrowsNobodyOff(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, "use_username_as_clientid true")
	hmi := bt.ConnectAs(t, m.Address, bt.Login{ID: "any", User: "hmi"})
	config := filepath.Join(m.Dir, "mosquitto.conf")
	for _, args := range [][]string{{"audit"}, {"why", "site/#"}, {"size", "site/#"}} {
		p := start(t, append([]string{args[0], m.Address, "-u", "hmi", "--broker-config", config, "--for", "1s"}, args[1:]...)...)
		require.Equal(t, 2, p.wait())
		require.Contains(t, p.stderr.String(), "--client-id 'hmi'")
	}
	for _, login := range [][]string{{"-u", "mqttaudit"}, {"-u", "auditor", "--client-id", "auditor"}} {
		o := startAudit(t, append(login, m.Address, "--broker-config", config, "--for", "1s")...).outcome()
		require.Empty(t, o.Broker.Offline)
		require.Positive(t, o.Totals.Seconds)
	}
	hmi.Sync()
	require.NotContains(t, readFile(t, m.Log), "already connected")
}

func TestACertificateThatBecomesTheIDIsRefused(t *testing.T) {
	t.Parallel()
	ca := bt.NewCA(t)
	hmi := ca.Issue(t, "hmi", time.Hour)
	address := bt.Loopback(bt.FreePort(t))
	config := bt.WriteFile(t, "mosquitto.conf", "listener 8883\nuse_identity_as_username true\nuse_username_as_clientid true\n")
	p := start(t, "audit", "mqtts://"+address, "--cafile", ca.File, "--cert", hmi.File, "--key", hmi.KeyFile, "--broker-config", config)
	require.Equal(t, 2, p.wait())
	require.Contains(t, p.stderr.String(), "--client-id 'hmi'")
}
