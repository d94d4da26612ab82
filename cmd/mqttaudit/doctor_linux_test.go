package main

import (
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/doctor"
	bt "mqttaudit/internal/testkit/brokertest"
)

func TestFollowingDoctorEndsInAnAllClear(t *testing.T) {
	if !isolated(t) {
		return
	}
	s := startDebianSite(t)
	programs := map[string]func(){
		"historian-1": func() {
			s.connect(bt.Login{ID: "historian-1", Persistent: true, V311: true}).Subscribe("site/+/telemetry/#", 1)
		},
		"hmi-1": func() { s.connect(bt.Login{ID: "hmi-1"}).Subscribe("site/a/state", 0) },
		"hmi-2": func() { s.connect(bt.Login{ID: "hmi-2"}).Subscribe("site/a/quiet", 0) },
	}
	for _, run := range programs {
		run()
	}
	s.connect(bt.Login{ID: "gw-1"}).Repeat(1, "site/a/telemetry/t", "site/a/state")
	programs["gw-1"] = func() {} // it holds no filter, so it need not be back
	s.rotate()

	flags := []string{discover, "--format", "json", "--for", "3s", "--policy", bt.WriteFile(t, "p.yaml", sitePolicy)}
	login := []string{"-u", "plant", "--password-file", bt.WriteFile(t, "password", "secret")}
	var steps []string
	for {
		report, code := decode[doctor.Report](start(t, append([]string{"doctor"}, flags...)...))
		step := report.Step
		if step == nil {
			require.Zero(t, code)
			break
		}
		require.Equal(t, 3, code)
		steps = append(steps, step.Do)
		require.Less(t, len(steps), 6, steps)
		if strings.Contains(step.Do, "-u NAME") {
			flags = append(flags, login...)
		}
		if step.Lines != nil {
			require.NoError(t, os.WriteFile(step.File, []byte(strings.Join(step.Lines, "\n")), 0o644))
		}
		if step.Reload {
			s.Signal(syscall.SIGHUP)
		}
		for _, id := range regexp.MustCompile(`[a-z]+-\d`).FindAllString(step.Do, -1) {
			programs[id]()
		}
	}
	startAudit(t, flags...).outcome().requireClear(t)
	log := readFile(t, debianLog)
	require.NotContains(t, log, "starting", "the broker was not restarted")
	require.NotContains(t, log, "PUBLISH", "it logs no messages")
}
