//go:build unix

package main

import (
	"net/http"
	"os/exec"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	bt "mqttaudit/internal/testkit/brokertest"
)

func TestPromtoolAcceptsARealScrape(t *testing.T) {
	t.Parallel()
	check := exec.Command(bt.Need(t, "promtool"), "check", "metrics")
	m, port := bt.StartMosquitto(t, bt.LogSubscribes), bt.FreePort(t)
	bt.Connect(t, m.Address, `lap"top\`).Subscribe("site/#", 0).Repeat(0, "site/a")
	p := start(t, "serve", m.Address, "-t", "site/#", "--log", m.Log, "--listen", strconv.Itoa(port))
	awaitPage(t, port, "/metrics", `mqttaudit_wildcard_age_seconds{client="lap`)
	reply, err := http.Get("http://" + bt.Loopback(port) + "/metrics")
	require.NoError(t, err)
	defer reply.Body.Close()
	check.Stdin = reply.Body
	out, err := check.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Zero(t, p.interrupt().wait())
}
