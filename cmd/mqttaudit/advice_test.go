//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/doctor"
	bt "mqttaudit/internal/testkit/brokertest"
)

func TestFollowingTheLoggingAdviceKeepsTheBrokersLog(t *testing.T) {
	t.Parallel()
	s := startEmptySite(t, "connection_messages true")
	s.Stop()
	conf := filepath.Join(s.Dir, "mosquitto.conf")
	require.NoError(t, os.WriteFile(conf, []byte(strings.Replace(readFile(t, conf), "log_dest", "#log_dest", 1)), 0o600))
	s.Run(t)
	s.Log = s.Stdout
	s.connect()

	report, _ := decode[doctor.Report](start(t, "doctor", s.Address, "--for", "2s", "--format", "json"))
	lines := report.Step.Otherwise.Lines
	require.Contains(t, lines, "log_dest topic")
	require.NotContains(t, lines, "log_type all")
	s.reloadWith(strings.Join(lines, "\n"))

	p := s.begin()
	s.swapFilter()
	s.AwaitLog(t, "laptop 0 site/#", 1)
	s.end(p).requireLaptopFound(t)
}

func TestLoggingEverythingIsAdvisedLastAndWithItsCost(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t)
	bt.Connect(t, m.Address, "laptop").Subscribe("site/#", 0)
	advised := 0
	for _, args := range [][]string{{m.Address}, {m.Address, "--log", m.Log}, {"--log", m.Log}} {
		for _, c := range startAudit(t, append(args, "--for", "100ms")...).outcome().Checks {
			if before, after, found := strings.Cut(c.Reason, "log_type all"); found {
				advised++
				require.Contains(t, before, "--sniff")
				require.Contains(t, after, "GB a day")
			}
		}
	}
	require.Positive(t, advised)
}
