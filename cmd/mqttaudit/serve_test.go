//go:build unix

package main

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/review"
	bt "mqttaudit/internal/testkit/brokertest"
)

// awaitPage waits for a page whose status line and body hold some text.
func awaitPage(t *testing.T, port int, path, text string) {
	t.Helper()
	bt.Until(t, path+" to say "+text, func() bool {
		reply, err := http.Get("http://" + bt.Loopback(port) + path)
		if err != nil {
			return false
		}
		defer reply.Body.Close()
		body, _ := io.ReadAll(reply.Body)
		return strings.Contains(reply.Status+string(body), text)
	})
}

func TestServe(t *testing.T) {
	t.Parallel()
	m, port := bt.StartMosquitto(t, bt.LogSubscribes), bt.FreePort(t)
	m.Stop()
	policy := bt.WriteFile(t, "p.yaml", "branches: site/#\nhistory: h.db\nlimits: {long_lived: 1ms}\n")
	p := start(t, "serve", m.Address, "--policy", policy, "--log", m.Log, "--listen", strconv.Itoa(port))
	reload := func(text string) {
		require.NoError(t, os.WriteFile(policy, []byte(text), 0o600))
		require.NoError(t, p.cmd.Process.Signal(syscall.SIGHUP))
	}
	awaitPage(t, port, "/healthz", "refused")
	m.Run(t)
	awaitPage(t, port, "/healthz", "200 OK")
	bt.Connect(t, m.Address, "laptop").Subscribe("site/#", 0).Repeat(0, "site/a")
	awaitPage(t, port, "/metrics", `mqttaudit_findings{rule="broad-filter",severity="error"} 1`)
	awaitPage(t, port, "/", "<!DOCTYPE html>")

	reload("wildcards: [")
	awaitPage(t, port, "/metrics", "mqttaudit_policy_reload_ok 0")
	awaitPage(t, port, "/report.json", "laptop has held site/#")
	reload("history: h.db\nwildcards: [{client: laptop, filter: 'site/#', owner: Ann, purpose: Tests}]")
	awaitPage(t, port, "/metrics", `owner="Ann"`)

	m.Stop()
	awaitPage(t, port, "/healthz", "503")
	require.NoError(t, p.cmd.Process.Signal(syscall.SIGTERM))
	require.Zero(t, p.wait(), "%s", &p.stderr)
	require.Regexp(t, `(?s)trying until.*new error broad-filter.*keeping the old policy.*reloaded.*cleared.* broad-filter laptop.*lost the broker`, p.stderr.String())

	r, code := decode[review.Review](start(t, "review", "--history", filepath.Join(filepath.Dir(policy), "h.db"), "--format", "json"))
	require.Zero(t, code)
	require.Equal(t, "Ann", r.Wildcards[0].OwnerName())
	require.Positive(t, r.Brokers[0].Now.Hours)
}

func TestServeGivesUpOnARefusedLogin(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, "allow_anonymous false")
	p := start(t, "serve", m.Address, "-t", "site/#")
	require.Equal(t, 2, p.wait())
	require.Contains(t, p.stderr.String(), "refused the login")
}

func TestAFullHistoryCostsNoResult(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "h.db")
	require.Equal(t, 1, start(t, "demo", "--for", "1ms", "--history", path).wait())
	var log strings.Builder
	for i := range 5000 {
		log.WriteString("1700000000: New client connected from 192.0.2.1:1 as client-" + strconv.Itoa(i) + " (p2, c1, k60).\n")
	}
	p := command(t)
	p.cmd = exec.CommandContext(t.Context(), "sh", "-c", `ulimit -f 128; exec mqttaudit audit --format json --log "$0" --history "$1"`, bt.WriteFile(t, "m.log", log.String()), path)
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	require.NoError(t, p.cmd.Start())
	o := p.outcome()
	require.Equal(t, 2, o.code)
	require.NotEmpty(t, o.Clients)
	require.Contains(t, p.stderr.String(), "cannot write the history")
	r, _ := decode[review.Review](start(t, "review", "--history", path, "--format", "json"))
	require.Len(t, r.Brokers, 1)
}
