package main

import (
	"fmt"
	"os/exec"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	bt "mqttaudit/internal/testkit/brokertest"
)

func TestAPipedCaptureCountsAsLive(t *testing.T) {
	t.Parallel()
	needCapture(t)
	s := startEmptySite(t, "connection_messages true")
	s.policy = bt.WriteFile(t, "p.yaml", sitePolicy)
	p := s.command("--pcap", "-", "--for", "6s")
	capture := exec.CommandContext(t.Context(), bt.Need(t, "tcpdump"), "-i", "lo", "-p", "-B", "65536", "-U", "-w", "-", "tcp port "+strconv.Itoa(s.Port))
	stderr, err := capture.StderrPipe()
	require.NoError(t, err)
	p.cmd.Stdin = pipeFrom(t, capture)
	_, err = stderr.Read(make([]byte, 200)) // "listening on lo"
	require.NoError(t, err)
	s.connect()
	require.NoError(t, p.cmd.Start())
	p.outcome().requireClear(t)
}

func TestACleanTakeoverEndsAnInferredFilter(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t)
	laptop, gw := bt.Connect(t, m.Address, "laptop").Subscribe("site/#", 0), bt.Connect(t, m.Address, "gw")
	stop := tcpdump(t, m.Port)
	for i := range 40 {
		gw.Publish(fmt.Sprint("site/", i%4), 0, []byte("21.5"))
	}
	gw.Sync()
	laptop.Sync()
	bt.Connect(t, m.Address, "laptop").Subscribe("site/1", 0)
	o := startAudit(t, "--pcap", stop(), "--log", m.Log).outcome()
	require.Equal(t, []string{"laptop site/1 0"}, o.held())
	require.Empty(t, o.findings("broad-filter"))
}
