//go:build unix

package main

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
)

const day = 24 * time.Hour

// logLine is a line of Mosquitto's log from some time ago.
func logLine(ago time.Duration, text string) string {
	return fmt.Sprintf("%d: %s\n", time.Now().Add(-ago).Unix(), text)
}

func auditLog(t *testing.T, log string, args ...string) outcome {
	t.Helper()
	return startAudit(t, append(args, "--log", bt.WriteFile(t, "mosquitto.log", log))...).outcome()
}

func TestASessionOlderThanTheLogHasNoKnownAge(t *testing.T) {
	t.Parallel()
	s := startEmptySite(t)
	login := bt.Login{ID: "laptop", V311: true, Persistent: true}
	bt.ConnectAs(t, s.Address, login).Subscribe("site/#", 0).Close()
	require.NoError(t, os.Truncate(s.Log, 0))
	bt.ConnectAs(t, s.Address, login).Subscribe("site/#", 0)
	o := s.audit("--log", s.Log)
	o.requireLaptopFound(t)
	i := slices.IndexFunc(o.Findings, func(f model.Finding) bool { return f.Rule == "broad-filter" })
	require.Contains(t, o.Findings[i].Message, "age unknown")
}

func TestTimeHeldAddsUpOverSessions(t *testing.T) {
	t.Parallel()
	log := logLine(31*day, "mosquitto version 2.0.11 starting")
	for ago := 30 * day; ago >= 0; ago -= day {
		log += logLine(ago+15*time.Second, "New client connected from 10.0.0.1:5 as laptop (p2, c1, k60).")
		log += logLine(ago+15*time.Second, "laptop 0 site/#")
		if ago > 0 {
			log += logLine(ago+15*time.Second-10*time.Hour, "Client laptop disconnected.")
		}
	}
	o := auditLog(t, log)
	require.Equal(t, []string{"error broad-filter laptop site/#"}, o.findings("broad-filter"))
	require.Contains(t, o.Findings[0].Message, "at least 12d")
}

func TestARestartIsSeenInADamagedLog(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"dst.log", "torn.log"} {
		p := command(t, "audit", "--format", "json", "--log", bt.WriteFile(t, name, readFile(t, "testdata/logs/"+name)))
		p.cmd.Env = append(os.Environ(), "TZ=Europe/Berlin")
		require.NoError(t, p.cmd.Start())
		o := p.outcome()
		require.Equal(t, []string{"hmi site/a/t 1"}, o.held(), name)
		require.Empty(t, o.findings(), name)
	}
}

func TestAFileWhoseClockIsAhead(t *testing.T) {
	t.Parallel()
	const ahead = -9 * time.Hour
	o := auditLog(t, logLine(ahead+time.Hour, "New client connected from 10.0.0.1:5 as laptop (p2, c1, k60).")+
		logLine(ahead+time.Hour, "laptop 0 site/#")+
		logLine(ahead, "New client connected from 10.0.0.2:5 as hmi (p2, c1, k60)."))
	o.requireLaptopFound(t)
	o.requireGap(t, model.ClockDiffers)
	require.Contains(t, o.Findings[0].Message, "for 1h")
}

func TestABrokerWhoseClockIsAhead(t *testing.T) {
	t.Parallel()
	s := startSite(t, "log_type all", "log_timestamp_format %Y-%m-%dT%H:%M:%S")
	s.swapFilter()
	_, offset := time.Now().Zone()
	zone := fmt.Sprintf("Etc/GMT%+d", 9-offset/3600)
	if _, err := time.LoadLocation(zone); err != nil {
		t.Skip("there is no time zone 9 hours behind this one")
	}
	p := s.command("--log", s.Log)
	p.cmd.Env = append(os.Environ(), "TZ="+zone)
	require.NoError(t, p.cmd.Start())
	o := p.outcome()
	o.requireLaptopFound(t)
	o.requireGap(t, model.ClockDiffers)
	require.Regexp(t, `for [1-9]\d?s `, o.Findings[0].Message)
	require.Empty(t, o.IncompleteChecks())
}

func TestATakeoverLoopWhoseClientHasLeft(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t)
	for range 5 {
		bt.Connect(t, m.Address, "gw-1")
	}
	bt.ConnectAs(t, m.Address, bt.Login{ID: "gw-1", V311: true}).Close()
	require.Equal(t, []string{"error client-id-conflict gw-1 "}, startAudit(t, "--log", m.Log).outcome().findings())
	require.Equal(t, []string{"error client-id-conflict gw-1 "}, startAudit(t, m.Address, "--log", m.Log, "--for", "3s").outcome().findings())
}

func TestTheSameInputGivesTheSameText(t *testing.T) {
	t.Parallel()
	var log string
	for i := range 30 {
		log += logLine(time.Hour, fmt.Sprintf("New client connected from 10.0.0.%d:5 as dash-%d (p5, c%d, k60).", i, i, i%2))
		if i%3 == 0 {
			log += logLine(time.Hour, fmt.Sprintf("dash-%d 0 site/#", i))
		}
	}
	path := bt.WriteFile(t, "mosquitto.log", log+logLine(time.Minute, "mosquitto version 2.0.11 starting"))
	texts := map[string]bool{}
	for range 3 {
		p := start(t, "audit", "--log", path)
		require.Equal(t, 1, p.wait())
		texts[p.stdout.String()] = true
	}
	require.Len(t, texts, 1)
}
