package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/doctor"
	bt "mqttaudit/internal/testkit/brokertest"
)

// edit makes the edits of some steps, and then reloads if one asks for it.
func (s *debianSite) edit(steps []*doctor.Step) {
	for _, step := range steps {
		if step.Lines != nil {
			old, _ := os.ReadFile(step.File) // it may be new
			require.NoError(s.t, os.WriteFile(step.File, append(old, strings.Join(step.Lines, "\n")+"\n"...), 0o644))
		}
	}
	if slices.ContainsFunc(steps, func(step *doctor.Step) bool { return step.Reload }) {
		s.reload()
	}
}

func (s *debianSite) reload() {
	reloads := func() int { return strings.Count(readFile(s.t, debianLog), "Reloading config") }
	before := reloads()
	s.Signal(syscall.SIGHUP)
	bt.Until(s.t, "the reload", func() bool { return reloads() > before })
}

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
	gateway := s.connect(bt.Login{ID: "gw-1"}).Repeat(1, "site/a/telemetry/t", "site/a/state")
	programs["gw-1"] = func() { // it is passed over at first, so that doctor has to name it
		programs["gw-1"] = func() {
			gateway.Close()
			s.connect(bt.Login{ID: "gw-1"}).Repeat(1, "site/a/telemetry/t", "site/a/state")
		}
	}
	s.rotate()

	flags := []string{discover, "--format", "json", "--for", "3s", "--policy", bt.WriteFile(t, "p.yaml", sitePolicy)}
	login := []string{"-u", "plant", "--password-file", bt.WriteFile(t, "password", "secret")}
	for round := 0; ; round++ {
		report, code := decode[doctor.Report](start(t, append([]string{"doctor"}, flags...)...))
		if report.Step == nil {
			require.Zero(t, code)
			break
		}
		require.Equal(t, 3, code)
		require.Less(t, round, 3, report.Step.Do)
		s.edit(report.Steps())
		for _, step := range report.Steps() {
			if strings.Contains(step.Do, "-u NAME") {
				flags = append(flags, login...)
			}
			for _, id := range regexp.MustCompile(`[a-z]+-\d`).FindAllString(step.Do, -1) {
				programs[id]()
			}
		}
	}
	startAudit(t, flags...).outcome().requireClear(t)
	log := readFile(t, debianLog)
	require.NotContains(t, log, "starting", "the broker was not restarted")
	require.NotContains(t, log, "PUBLISH", "it logs no messages")
}
