package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	bt "mqttaudit/internal/testkit/brokertest"
)

// capturePipe returns tcpdump's output for a port, once it is listening.
func capturePipe(t *testing.T, port int) *os.File {
	needCapture(t)
	cmd := exec.CommandContext(t.Context(), bt.Need(t, "tcpdump"), "-i", "lo", "-p", "-B", "65536", "-U", "-w", "-", "tcp port "+strconv.Itoa(port))
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	pipe := pipeFrom(t, cmd)
	_, err = stderr.Read(make([]byte, 200)) // "listening on lo"
	require.NoError(t, err)
	return pipe
}

func TestAPipedCaptureCountsAsLive(t *testing.T) {
	t.Parallel()
	s := startEmptySite(t, "connection_messages true")
	s.policy = bt.WriteFile(t, "p.yaml", sitePolicy)
	p := s.command("--pcap", "-", "--for", "6s")
	p.cmd.Stdin = capturePipe(t, s.Port)
	s.connect()
	require.NoError(t, p.cmd.Start())
	p.outcome().requireClear(t)
}

func TestACleanTakeoverEndsAnInferredFilter(t *testing.T) {
	t.Parallel()
	for name, resumes := range map[string]bool{"known by its address": false, "resumed in the capture": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := bt.StartMosquitto(t)
			login := bt.Login{ID: "laptop", V311: true, Persistent: true}
			laptop, gw := bt.ConnectAs(t, m.Address, login).Subscribe("site/#", 0), bt.Connect(t, m.Address, "gw")
			stop := tcpdump(t, m.Port)
			if resumes {
				laptop = bt.ConnectAs(t, m.Address, login)
			}
			for i := range 40 {
				gw.Publish(fmt.Sprint("site/", i%4), 0, []byte("21.5"))
			}
			gw.Sync()
			laptop.Sync()
			bt.Connect(t, m.Address, "laptop").Subscribe("site/1", 0)
			o := startAudit(t, "--pcap", stop(), "--log", m.Log).outcome()
			require.Equal(t, []string{"laptop site/1 0"}, o.held())
		})
	}
}

func TestACleanTakeoverClearsAnInferredFinding(t *testing.T) {
	t.Parallel()
	m, port := bt.StartMosquitto(t), bt.FreePort(t)
	login := bt.Login{ID: "laptop", V311: true, Persistent: true}
	bt.ConnectAs(t, m.Address, login).Subscribe("site/#", 0).Close()
	p := command(t, "serve", m.Address, "--pcap", "-", "-t", "site/#", "--listen", strconv.Itoa(port))
	p.cmd.Stdin = capturePipe(t, m.Port)
	require.NoError(t, p.cmd.Start())
	bt.ConnectAs(t, m.Address, login)
	bt.Connect(t, m.Address, "gw").Repeat(0, "site/0", "site/1", "site/2", "site/3")
	const findings = `mqttaudit_findings{rule="broad-filter",severity="warning"} `
	awaitPage(t, port, "/metrics", findings+"1")
	bt.Connect(t, m.Address, "laptop").Subscribe("site/1", 0)
	awaitPage(t, port, "/metrics", findings+"0")
	require.Zero(t, p.interrupt().wait())
}
