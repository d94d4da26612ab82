//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
)

const sitePolicy = `
clients:
  - {id: historian-1, role: historian}
  - {id: "gw-*", role: gateway}
  - {id: "hmi*", role: hmi}
  - {id: laptop, role: engineering}
  - {id: "worker-*", role: other}
  - {id: monitor, role: other}
wildcards:
  - {client: historian-1, filter: "site/+/telemetry/#", owner: OT, purpose: Record}
  - {client: "worker-*", filter: "site/jobs/+", owner: OT, purpose: Work}
`

// liveSite is a broker whose clients break no rule, until a test makes them.
type liveSite struct {
	*bt.Mosquitto
	t               *testing.T
	policy          string
	laptop, monitor *bt.Client
}

// startSite starts a site whose broker has these settings, or else logs everything.
func startSite(t *testing.T, settings ...string) *liveSite {
	s := startEmptySite(t, settings...)
	s.connect()
	return s
}

func startEmptySite(t *testing.T, settings ...string) *liveSite {
	if settings == nil {
		settings = []string{"log_type all"}
	}
	policy := sitePolicy
	if !slices.Contains(settings, "log_type all") {
		policy += "rules: {suback-rejected: off, not-delivered: off}\n" // its log cannot show them
	}
	return &liveSite{Mosquitto: bt.StartMosquitto(t, settings...), t: t, policy: bt.WriteFile(t, "p.yaml", policy)}
}

func (s *liveSite) connect() {
	bt.ConnectAs(s.t, s.Address, bt.Login{ID: "historian-1", Persistent: true}).Subscribe("site/+/telemetry/#", 1)
	bt.Connect(s.t, s.Address, "gw-1").Repeat(1, "site/a/telemetry/t", "site/a/state")
	s.laptop = bt.ConnectAs(s.t, s.Address, bt.Login{ID: "laptop", V311: true}).Subscribe("site/a/state", 0)
	s.monitor = bt.Connect(s.t, s.Address, "monitor").Subscribe("$SYS/broker/uptime", 0x20)
}

// swapFilter makes the laptop's filter a broad one, which leaves the broker's counts as they were.
func (s *liveSite) swapFilter() {
	s.laptop.Unsubscribe("site/a/state")
	s.laptop.Subscribe("site/#", 0)
}

// awaitCounts waits until the broker has sent its counts so many more times.
func (s *liveSite) awaitCounts(n int) {
	before, _, _ := s.monitor.Received()
	bt.Until(s.t, "the broker's counts", func() bool { now, _, _ := s.monitor.Received(); return now >= before+n })
}

// command prepares an audit of the site. A later flag replaces an earlier one.
func (s *liveSite) command(args ...string) *process {
	return command(s.t, append([]string{"audit", s.Address, "--format", "json", "--policy", s.policy, "--for", "3s"}, args...)...)
}

func (s *liveSite) audit(args ...string) outcome {
	s.t.Helper()
	p := s.command(args...)
	require.NoError(s.t, p.cmd.Start())
	return p.outcome()
}

// begin starts an audit that goes on until end, and returns once it has had a count.
func (s *liveSite) begin(args ...string) *process {
	p := s.command(append(args, "--for", "10m")...)
	require.NoError(s.t, p.cmd.Start())
	s.awaitAuditor()
	return p
}

func (s *liveSite) awaitAuditor() {
	s.AwaitLog(s.t, " 0 #\n", 1)
	s.awaitCounts(1)
}

// end gives the audit time to compare a count with what has just happened.
func (s *liveSite) end(p *process) outcome {
	s.t.Helper()
	s.awaitCounts(2)
	return p.interrupt().outcome()
}

// rotate does as logrotate does, and returns the older file.
func (s *liveSite) rotate() string {
	_ = os.Rename(s.Log+".1", s.Log+".2")
	require.NoError(s.t, os.Rename(s.Log, s.Log+".1"))
	s.Signal(syscall.SIGHUP)
	bt.Until(s.t, "a new log", func() bool { return fileExists(s.Log) })
	s.monitor.Sync()
	return s.Log + ".1"
}

// reloadWith adds lines to the broker's configuration.
func (s *liveSite) reloadWith(lines string) {
	conf := filepath.Join(s.Dir, "mosquitto.conf")
	require.NoError(s.t, os.WriteFile(conf, []byte(readFile(s.t, conf)+lines+"\n"), 0o600))
	s.Signal(syscall.SIGHUP)
	s.AwaitLog(s.t, "Reloading config.", 1)
	s.monitor.Sync()
}

// save has the broker write its database for the first time, and returns the file.
func (s *liveSite) save() string {
	db := filepath.Join(s.Dir, "mosquitto.db")
	s.Signal(syscall.SIGUSR1)
	bt.Until(s.t, "the database", func() bool { return fileExists(db) })
	return db
}

// tree returns a file with the broker's subscription tree. Mosquitto buffers it, so this asks until some comes out.
func (s *liveSite) tree() string {
	bt.Until(s.t, "the tree", func() bool {
		s.Signal(syscall.SIGUSR2)
		return strings.Count(readFile(s.t, s.Stdout), "(monitor,") > 1
	})
	return bt.WriteFile(s.t, "tree.txt", readFile(s.t, s.Stdout))
}

// tail returns a pipe with the log from its first line on.
func (s *liveSite) tail() *os.File {
	return pipeFrom(s.t, exec.CommandContext(s.t.Context(), "tail", "-n", "+1", "-F", s.Log))
}

// pipeFrom starts a command that ends with the test, and returns its output.
func pipeFrom(t *testing.T, cmd *exec.Cmd) *os.File {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer w.Close()
	cmd.Stdout = w
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait()
		_ = r.Close()
	})
	return r
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func (o outcome) requireClear(t *testing.T) {
	t.Helper()
	require.Zero(t, o.Count(model.Error)+o.Count(model.Warning), o.findings())
	for _, rule := range o.IncompleteChecks() {
		require.Fail(t, rule+" is incomplete", o.check(rule).Reason)
	}
	require.Zero(t, o.code)
}

// requireIncomplete wants a check to give a reason with each of these texts.
func (o outcome) requireIncomplete(t *testing.T, rule string, texts ...string) {
	t.Helper()
	require.False(t, o.check(rule).Complete, rule)
	require.NotZero(t, o.code)
	for _, text := range texts {
		require.Contains(t, o.check(rule).Reason, text)
	}
}

func (o outcome) requireGap(t *testing.T, code model.GapCode) {
	t.Helper()
	require.True(t, o.Coverage.HasGap(code), "no %s in %v", code, o.Coverage.Gaps)
}

func (o outcome) requireLaptopFound(t *testing.T) {
	t.Helper()
	require.Equal(t, []string{"warning broad-filter laptop site/#"}, o.findings("broad-filter"))
}
