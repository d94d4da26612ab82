package main

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/review"
	bt "mqttaudit/internal/testkit/brokertest"
)

// toPaste lists the lines of a finding's steps that start in one of these ways.
func (o outcome) toPaste(t *testing.T, rule, client string, starts ...string) (lines []string) {
	t.Helper()
	at := slices.IndexFunc(o.Findings, func(f model.Finding) bool { return f.Rule == rule && strings.HasPrefix(f.Client, client) })
	require.GreaterOrEqual(t, at, 0, o.findings())
	for _, step := range o.Findings[at].Steps {
		for _, line := range step.Lines {
			if slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(strings.TrimSpace(line), start) }) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

func (s *liveSite) paste(key string, lines []string) {
	require.Len(s.t, lines, 1)
	filledIn := strings.NewReplacer(policy.BlankOwner, "OT", policy.BlankPurpose, "Flows").Replace(lines[0])
	text := strings.Replace(readFile(s.t, s.policy), key+":\n", key+":\n"+filledIn+"\n", 1)
	require.NoError(s.t, os.WriteFile(s.policy, []byte(text), 0o600))
}

func (s *liveSite) login(id, user string) *bt.Client {
	return bt.ConnectAs(s.t, s.Address, bt.Login{ID: id, User: user, Password: "secret"})
}

func TestFixesOnAnACLFileWorkToTheLetter(t *testing.T) {
	t.Parallel()
	acl := bt.WriteFile(t, "acl", "pattern readwrite site/#\npattern read $SYS/#\nuser eng\ntopic read #\nuser audit\ntopic read #\n")
	s := startEmptySite(t, "log_type all", "acl_file "+acl)
	gw := s.login("gw-1", "gw").Repeat(1, "site/a/state")
	hmi := s.login("hmi-1", "hmi").Subscribe("site/a/state", 0).Subscribe("site/a/last", 0)
	laptop := s.login("stranger", "eng").Subscribe("site/#", 0)
	s.login("guest", "hmi").Subscribe("site/#", 0)
	s.login("nodered_8f3a91c2", "flows").Subscribe("site/#", 0)
	args := []string{"--log", s.Log, "--acl", acl, "-u", "audit"}
	o := s.audit(args...)
	require.Empty(t, o.toPaste(t, "unknown-client", "guest", "user "), "its login is shared")
	s.paste("clients", o.toPaste(t, "unknown-client", "nodered", "- {"))
	s.paste("wildcards", o.toPaste(t, "broad-filter", "nodered", "- {"))
	lines := o.toPaste(t, "broad-filter", "stranger", "user ", "topic ")
	require.NoError(t, os.WriteFile(acl, []byte(readFile(t, acl)+strings.Join(lines, "\n")+"\n"), 0o600))
	s.Signal(syscall.SIGHUP)
	s.AwaitLog(t, "Reloading config.", 1)
	gw.Sync()

	gw.Publish("site/a/last", 1, nil)
	got := func(c *bt.Client) bool { _, _, topics := c.Received(); return slices.Contains(topics, "site/a/last") }
	bt.Until(t, "the message", func() bool { return got(hmi) })
	laptop.Sync()
	require.False(t, got(laptop))

	s.login("nodered_77b0e4d1", "flows").Subscribe("site/#", 0)
	s.login("nodered_00c1d2e3", "gw").Subscribe("site/#", 0)
	o = s.audit(args...)
	require.Empty(t, o.toPaste(t, "broad-filter", "stranger", "user ", "topic "), "they are in the file already")
	accused := strings.Join(o.findings("unknown-client", "broad-filter"), "\n")
	require.NotContains(t, accused, "nodered_8f3a91c2")
	require.NotContains(t, accused, "nodered_77b0e4d1")
	require.Contains(t, accused, "broad-filter nodered_00c1d2e3")
}

func TestFixesOnDynamicSecurityWorkToTheLetter(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "dynsec.json")
	bt.Do(t, "mosquitto_ctrl", "dynsec", "init", file, "admin", "secret")
	s := startEmptySite(t, "log_type all", bt.DynamicSecurityFile(t, file))
	host, port, _ := net.SplitHostPort(s.Address)
	run := func(commands ...string) {
		require.NotEmpty(t, commands)
		for _, command := range commands {
			bt.Do(t, "sh", "-c", strings.Replace(command, "mosquitto_ctrl", "mosquitto_ctrl -u admin -P secret -h "+host+" -p "+port, 1))
		}
	}
	run("mosquitto_ctrl dynsec createClient hmi -p secret", "mosquitto_ctrl dynsec createClient eng -p secret")
	const filter = "site/a/+/state"
	require.NotZero(t, s.login("hmi-1", "hmi").Try(filter, 0))
	laptop := s.login("stranger", "eng")
	o := s.audit("--log", s.Log, "--acl", file, "-u", "admin", "--password-file", bt.WriteFile(t, "password", "secret"))
	run(o.toPaste(t, "suback-rejected", "hmi-1", "mosquitto_ctrl")...)
	run(o.toPaste(t, "unknown-client", "stranger", "mosquitto_ctrl")...)
	s.paste("wildcards", o.toPaste(t, "suback-rejected", "hmi-1", "- {"))
	<-laptop.Done()
	bt.Refused(t, s.Address, bt.Login{ID: "again", User: "eng", Password: "secret"})
	hmi := s.login("hmi-1", "hmi")
	require.Zero(t, hmi.Try(filter, 0))
	require.NotZero(t, hmi.Try("site/#", 0))
}

func TestAnotherAuditorIsOneClient(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"5", "3.1.1"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			s := startSite(t)
			other := s.begin("--log", s.Log, "-u", "audit", "--protocol", protocol)
			o := s.audit("--log", s.Log)
			about := slices.DeleteFunc(o.findings(), func(line string) bool { return !strings.Contains(line, model.IDPrefix) })
			require.Len(t, about, 1, o.findings())
			require.Equal(t, 1, o.Count(model.Warning)+o.Count(model.Error), o.findings())
			s.paste("clients", o.toPaste(t, "broad-filter", model.IDPrefix, "- {"))
			other.interrupt().wait()

			history := filepath.Join(t.TempDir(), "history.db")
			long := s.command("--log", s.Log, "--history", history, "-u", "audit", "--protocol", protocol, "--for", "10m")
			require.NoError(t, long.cmd.Start())
			s.awaitCounts(2)
			s.audit("--log", s.Log, "-u", "audit").requireClear(t)
			s.end(long).requireClear(t)
			r, _ := decode[review.Review](start(t, "review", "--history", history, "--format", "json"))
			require.Empty(t, r.Transient)
			require.Empty(t, r.Changes)
		})
	}
}

func TestAnotherAuditorIsKnownWithDiscovery(t *testing.T) {
	if !isolated(t) {
		return
	}
	s := startDebianSite(t)
	s.connectPlant().Close()
	site := bt.WriteFile(t, "p.yaml", "clients:\n  - {id: \"mqttaudit*\", username: plant}\n"+sitePolicy[strings.Index(sitePolicy, "  - {id: historian"):])
	args := []string{"--policy", site, "-u", "plant", "--password-file", bt.WriteFile(t, "password", "secret"), "--for", "10s"}
	first, second := discoverAs(t, nil, args...), discoverAs(t, nil, args...)
	met := false
	for _, o := range []outcome{first.outcome(), second.outcome()} {
		require.Zero(t, o.Count(model.Warning)+o.Count(model.Error), o.findings())
		require.NotContains(t, strings.Join(o.findings(), "\n"), model.IDPrefix)
		require.Equal(t, model.Pass, o.check("unknown-client").Status, o.check("unknown-client").Reason)
		met = met || slices.ContainsFunc(o.Clients, func(c model.Client) bool { return c.Auditor })
	}
	require.True(t, met)
}

func TestReviewFollowsAClientByItsLogin(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	s.paste("wildcards", []string{`  - {client: "*", username: flows, filter: "site/#", owner: Automation, purpose: Flows}`})
	history := filepath.Join(t.TempDir(), "history.db")
	first := s.login("one", "flows").Subscribe("site/#", 0)
	s.audit("--log", s.Log, "--history", history)
	first.Close()
	s.login("two", "flows").Subscribe("site/#", 0)
	s.login("three", "eng").Subscribe("site/#", 0)
	s.audit("--log", s.Log, "--history", history)
	r, _ := decode[review.Review](start(t, "review", "--history", history, "--format", "json"))
	require.Len(t, r.Changes, 1)
	require.Equal(t, "three", r.Changes[0].Client)
	require.Nil(t, r.Changes[0].Owner)
	require.Len(t, r.Unused, 1)
	require.Equal(t, "worker-*", r.Unused[0].Client)
}

func TestAMisspeltRuleForAnIdleAlarmIsNoAllClear(t *testing.T) {
	t.Parallel()
	// The pattern grants a part of the filter, and no message shows what the rest is.
	acl := bt.WriteFile(t, "acl", "pattern readwrite site/%u/#\nuser hmi\ntopic read site/+/alram\nuser audit\ntopic read #\ntopic read $SYS/#\n")
	s := startEmptySite(t, "log_type all", "acl_file "+acl)
	s.login("hmi-1", "hmi").Subscribe("site/+/alarm", 1)
	o := s.audit("--log", s.Log, "--broker-config", filepath.Join(s.Dir, "mosquitto.conf"), "-u", "audit")
	require.Equal(t, []string{"warning not-delivered hmi-1 site/+/alarm"}, o.findings("not-delivered"))
}
