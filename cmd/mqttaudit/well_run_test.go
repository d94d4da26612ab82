//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	bt "mqttaudit/internal/testkit/brokertest"
)

// connectEveryKind adds clients of both protocols, clean and persistent, online and away, and a shared group.
func (s *liveSite) connectEveryKind() {
	for i, login := range []bt.Login{{}, {Persistent: true}, {V311: true}, {V311: true, Persistent: true}} {
		keptForCertain := login.Persistent && login.V311 // a log does not give an MQTT 5 session's expiry
		login.ID = fmt.Sprint("hmi-", i)
		bt.ConnectAs(s.t, s.Address, login).Subscribe("site/a/state", 0)
		login.ID = fmt.Sprint("hmi-away-", i)
		if keptForCertain || !login.Persistent {
			bt.ConnectAs(s.t, s.Address, login).Subscribe("site/a/state", 0).Close()
		}
		login.ID = fmt.Sprint("hmi-back-", i)
		bt.ConnectAs(s.t, s.Address, login).Subscribe("site/a/state", 0).Close()
		if back := bt.ConnectAs(s.t, s.Address, login); !keptForCertain {
			back.Subscribe("site/a/state", 0)
		}
		login.ID = fmt.Sprint("worker-", i)
		bt.ConnectAs(s.t, s.Address, login).Subscribe("$share/g/site/jobs/+", 1)
	}
}

func TestEveryKindOfClientCanBeClear(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ settings, flags []string }{
		"log_type all":        {},
		"six log types":       {settings: []string{bt.LogSubscribes}},
		"log and log topics":  {settings: []string{bt.LogTopics}},
		"an MQTT 3.1.1 audit": {flags: []string{"--protocol", "3.1.1"}},
		"one connection":      {flags: []string{"--client-id", "audit1"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startSite(t, c.settings...)
			s.connectEveryKind()
			s.audit(append(c.flags, "--log", s.Log)...).requireClear(t)
		})
	}
}

func TestWithNoDebugLogTheConfigurationClearsDeliveries(t *testing.T) {
	t.Parallel()
	s := startSite(t, bt.LogSubscribes)
	s.policy = bt.WriteFile(t, "p.yaml", sitePolicy)
	s.connectEveryKind()
	s.audit("--log", s.Log).requireIncomplete(t, "not-delivered", "The access rules are not known")
	s.audit("--log", s.Log, "--broker-config", filepath.Join(s.Dir, "mosquitto.conf")).requireClear(t)
}

func TestLogTopicsAloneCanBeClear(t *testing.T) {
	t.Parallel()
	s := startEmptySite(t, bt.LogTopics)
	p := s.command("--for", "10m")
	require.NoError(t, p.cmd.Start())
	s.AwaitLog(t, " 0 #\n", 1)
	s.connect()
	s.connectEveryKind()
	s.awaitCounts(1)
	s.end(p).requireClear(t)
}

func TestARotatedLogCanBeClear(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string][]string{"log_type all": nil, "six log types": {bt.LogSubscribes}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startSite(t, settings...)
			s.connectEveryKind()
			p := s.begin("--log", s.Log)
			older := s.rotate()
			s.end(p).requireClear(t)
			s.audit("--log", s.Log, "--log", older).requireClear(t)
		})
	}
}

func TestAnAuditJustAfterARotationCanBeClear(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	older := s.rotate()
	s.audit("--log", s.Log, "--log", older).requireClear(t)
}

func TestNightlyReloadsCanBeClear(t *testing.T) {
	t.Parallel()
	s := startSite(t, bt.LogSubscribes)
	s.connectEveryKind()
	time.Sleep(2 * time.Second) // stamps count whole seconds
	s.rotate()
	s.rotate()
	logs := []string{"--log", s.Log, "--log", s.Log + ".1", "--log", s.Log + ".2"}
	s.audit(logs...).requireClear(t)

	// An edit leaves it open what the broker logged before.
	require.NoError(t, os.Chtimes(filepath.Join(s.Dir, "mosquitto.conf"), time.Time{}, time.Now().Add(-time.Hour)))
	s.audit(logs...).requireIncomplete(t, "broad-filter", "may have ended or changed")
}

func TestAnOfflineMQTT5SessionIsNamedUntilItIsBack(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	login := bt.Login{ID: "hmi-1", Persistent: true}
	bt.ConnectAs(t, s.Address, login).Subscribe("site/a/state", 0).Close()
	s.audit("--log", s.Log).requireIncomplete(t, "unknown-client", "next connect of hmi-1")
	bt.ConnectAs(t, s.Address, login)
	s.audit("--log", s.Log).requireClear(t)
}

func TestAPipedLogCanBeClear(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	p := s.command("--log", "-")
	p.cmd.Stdin = s.tail()
	require.NoError(t, p.cmd.Start())
	p.outcome().requireClear(t)
}

func TestAPublisherThatComesAndGoesCanBeClear(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string][]string{"log_type all": nil, "six log types": {bt.LogSubscribes}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startSite(t, settings...)
			p := s.command("--log", s.Log)
			require.NoError(t, p.cmd.Start())
			ended := make(chan struct{})
			go func() {
				defer close(ended)
				p.wait()
			}()
			for i, running := 0, true; running; i++ {
				cron := bt.ConnectAs(t, s.Address, bt.Login{ID: fmt.Sprint("gw-cron-", i), V311: i%2 == 0})
				cron.Publish("site/b/telemetry/t", 1, []byte("21.5"))
				cron.Close()
				select {
				case <-ended:
					running = false
				case <-time.After(700 * time.Millisecond):
				}
			}
			p.outcome().requireClear(t)
		})
	}
}

func TestTheDefaultSysIntervalCanBeClear(t *testing.T) {
	t.Parallel()
	s := startSite(t, bt.LogSubscribes, "sys_interval 10")
	s.connectEveryKind()
	s.audit("--log", s.Log, "--for", "15s").requireClear(t)
}

func TestABroadFilterThatCameAndWentIsNoted(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	bt.Connect(t, s.Address, "earlier").Subscribe("site/#", 0).Close()
	p := s.begin("--log", s.Log)
	bt.Connect(t, s.Address, "stranger").Subscribe("#", 0).Close()
	s.laptop.Subscribe("site/#", 0).Unsubscribe("site/#")
	require.ElementsMatch(t, []string{"info broad-filter stranger #", "info broad-filter laptop site/#"}, s.end(p).findings("broad-filter"))
}
