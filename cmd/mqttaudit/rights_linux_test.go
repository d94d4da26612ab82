package main

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/access"
	"mqttaudit/internal/doctor"
	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
)

func TestDoctorLetsTheAuditorSeeWhatOthersMayPublish(t *testing.T) {
	if !isolated(t) {
		return
	}
	const acl = debianInclude + "/acl"
	s := startDebianSite(t, bt.LogSubscribes)
	appendAndReload := func(file string, lines ...string) {
		require.NoError(t, os.WriteFile(file, []byte(readFile(t, file)+strings.Join(lines, "\n")+"\n"), 0o644))
		s.Signal(syscall.SIGHUP)
	}
	s.connect(bt.Login{ID: "historian-1"}).Subscribe("site/+/telemetry/#", 1)
	s.connect(bt.Login{ID: "gw-1"}).Repeat(1, "site/a/telemetry/t")
	bt.Do(t, "mosquitto_passwd", "-b", debianInclude+"/passwords", "auditor", "secret")
	appendAndReload(acl, "user lab", "topic write lab/#", "user auditor", "topic read site/#", "topic read $SYS/#")

	flags := []string{
		discover, "--format", "json", "--for", "3s", "--policy", bt.WriteFile(t, "p.yaml", sitePolicy),
		"-u", "auditor", "--password-file", bt.WriteFile(t, "password", "secret"),
	}
	report, code := decode[doctor.Report](start(t, append([]string{"doctor"}, flags...)...))
	require.Equal(t, 3, code)
	require.Contains(t, report.Step.Do, "lab/#")
	require.Equal(t, acl, report.Step.File)
	appendAndReload(report.Step.File, report.Step.Lines...)

	o := startAudit(t, flags...).outcome()
	o.requireClear(t)
	require.True(t, o.Coverage.Access.Complete)
}

func TestACopyOfTheRulesWorksFromAfar(t *testing.T) {
	t.Parallel()
	const rules = "topic write site/#\ntopic read site/a/state\ntopic read $SYS/#\nuser auditor\ntopic read #\ntopic read $SYS/#\n"
	s := startSite(t, bt.LogSubscribes, "acl_file "+bt.WriteFile(t, "acl", rules))
	s.policy = bt.WriteFile(t, "p.yaml", sitePolicy)
	flags := []string{"-u", "auditor", "--log", s.Log, "--acl", bt.WriteFile(t, "copy", rules)}
	examining := start(t, append([]string{"doctor", s.Address, "--format", "json", "--for", "3s", "--policy", s.policy}, flags...)...)
	report, code := decode[doctor.Report](examining)
	require.Equal(t, 3, code)
	require.Contains(t, report.Step.Do, "on the broker's own Linux machine")

	o := s.audit(flags...)
	o.requireGap(t, model.RulesUnproven)
	extents := map[string]access.Extent{}
	for _, sub := range o.Subscriptions {
		if !sub.Self {
			extents[sub.Client] = sub.Rights.Extent
		}
	}
	require.Equal(t, map[string]access.Extent{"historian-1": access.None, "laptop": access.All, "monitor": access.All}, extents)
}
