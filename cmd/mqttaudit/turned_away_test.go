package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
)

// Packets of MQTT 3.1.1, for clients that the broker will not keep.
const (
	connectPanel    = "\x10\x11\x00\x04MQTT\x04\x02\x00\x3c\x00\x05panel"
	subscribeBadly  = "\x82\x10\x00\x01\x00\x0bhome/#/temp\x00"
	connectWithTypo = "\x10\x19\x00\x04MQTT\x04\xc2\x00\x3c\x00\x04pump\x00\x04pump\x00\x01x"
)

// repeat calls f five times a second, until the test ends.
func repeat(t *testing.T, f func()) {
	done := make(chan struct{})
	t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for t.Context().Err() == nil {
			f()
			time.Sleep(200 * time.Millisecond)
		}
	}()
}

// knock keeps sending some bytes on a new connection, and waits for the broker to hang up. With none it is a health check.
func knock(t *testing.T, address, packets string) {
	repeat(t, func() {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		defer conn.Close()
		if packets != "" {
			_ = conn.SetDeadline(time.Now().Add(time.Second))
			_, _ = conn.Write([]byte(packets))
			_, _ = io.Copy(io.Discard, conn)
		}
	})
}

func (o outcome) findingOf(t *testing.T, rule, client string) model.Finding {
	i := slices.IndexFunc(o.Findings, func(f model.Finding) bool { return f.Rule == rule && f.Client == client })
	require.GreaterOrEqual(t, i, 0, "no %s for %s among %v", rule, client, o.findings())
	return o.Findings[i]
}

func TestLoopsShowInTheLogAndInItsTopics(t *testing.T) {
	t.Parallel()
	passwords := bt.WriteFile(t, "passwords", "pump:secret\n")
	bt.Do(t, "mosquitto_passwd", "-U", passwords)
	m := bt.StartMosquitto(t, bt.LogTopics, "password_file "+passwords)
	bt.ConnectAs(t, m.Address, bt.Login{ID: "pump", User: "pump", Password: "secret"}).Close()
	m.AwaitLog(t, "Client pump ", 1)
	knock(t, m.Address, connectWithTypo)
	knock(t, m.Address, connectPanel+subscribeBadly)
	m.AwaitLog(t, "not authorised", 6)

	logged := startAudit(t, "mqtt://"+m.Address, "--log", m.Log, "--for", "3s")
	byTopics := startAudit(t, "mqtt://"+m.Address, "--for", "4s")
	for _, o := range []outcome{logged.outcome(), byTopics.outcome(), startAudit(t, "--log", m.Log).outcome()} {
		require.Len(t, o.findings("connection-loop"), 2)
		require.Contains(t, o.findingOf(t, "connection-loop", "panel").Message, "invalid subscription string")
		require.Contains(t, strings.Join(messages(o), "\n"), "refused the login of")
	}
}

func messages(o outcome) (list []string) {
	for _, f := range o.Findings {
		list = append(list, f.Message)
	}
	return list
}

func TestHealthChecksAndTheAuditorsOwnLoginsAreNoLoop(t *testing.T) {
	t.Parallel()
	passwords := bt.WriteFile(t, "passwords", "pump:secret\n")
	bt.Do(t, "mosquitto_passwd", "-U", passwords)
	certificate, tlsPort := bt.NewCA(t).Issue(t, "localhost", time.Hour), bt.FreePort(t)
	m := bt.StartMosquitto(t, "password_file "+passwords,
		fmt.Sprintf("listener %d 127.0.0.1\ncertfile %s\nkeyfile %s", tlsPort, certificate.File, certificate.KeyFile))
	for range 7 {
		require.Equal(t, 2, start(t, "audit", "mqtt://pump:typo@"+m.Address, "--for", "1s").wait())
	}
	knock(t, m.Address, "")
	knock(t, bt.Loopback(tlsPort), "")
	o := startAudit(t, "mqtt://"+m.Address, "--log", m.Log, "--for", "2s").outcome()
	require.Empty(t, o.findings("connection-loop"))
}

func TestResubscribingShowsInSubscribeLinesAlone(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, "log_type subscribe")
	bt.Connect(t, m.Address, "hmi-calm").Subscribe("site/a/state", 0)
	hmi := bt.Connect(t, m.Address, "hmi-1")
	for range 22 {
		hmi.Subscribe("site/a/#", 0).Subscribe("site/b/#", 0)
		time.Sleep(200 * time.Millisecond)
	}
	o := startAudit(t, "--log", m.Log).outcome()
	require.Equal(t, []string{"warning retained-replay hmi-1 site/a/#"}, o.findings("retained-replay"))
}

func TestAdviceMendsADeniedPublish(t *testing.T) {
	t.Parallel()
	passwords := bt.WriteFile(t, "passwords", "gw:secret\n")
	bt.Do(t, "mosquitto_passwd", "-U", passwords)
	rules := "topic read #\ntopic read $SYS/#\nuser gw\ntopic read cmd/#\npattern write site/%c/#\n"
	acl := bt.WriteFile(t, "acl", rules)
	m := bt.StartMosquitto(t, "log_type all", "password_file "+passwords, "acl_file "+acl)
	connect := func(id string) *bt.Client {
		return bt.ConnectAs(t, m.Address, bt.Login{ID: id, User: "gw", Password: "secret", V311: true})
	}
	connect("gw-1").Repeat(0, "site/gw-1/t")
	connect("gw-2-new").Repeat(1, "site/gw-2/t", "site/gw-2/flow")
	connect("gw-3").Repeat(0, "$share/g/s1")
	args := []string{"mqtt://" + m.Address, "--log", m.Log, "--acl", acl, "--for", "2s"}
	text := start(t, append([]string{"audit"}, args...)...)
	o := startAudit(t, args...).outcome()
	require.ElementsMatch(t, []string{"error publish-denied gw-2-new ", "error publish-denied gw-3 "}, o.findings("publish-denied"))
	require.Contains(t, o.findingOf(t, "publish-denied", "gw-3").Fix, "Publish to s1")
	f := o.findingOf(t, "publish-denied", "gw-2-new")
	require.Contains(t, f.Evidence, "access rule: "+acl+":5: pattern write site/%c/#")
	text.wait()
	require.NotContains(t, text.stdout.String(), "Refused publishes")

	for _, quoted := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(f.Fix, -1) {
		rules += quoted[1] + "\n"
	}
	require.NoError(t, os.WriteFile(acl, []byte(rules), 0o600))
	m.Signal(syscall.SIGHUP)
	m.AwaitLog(t, "Received PUBLISH from gw-2-new", 2)
	require.Equal(t, []string{"error publish-denied gw-3 "}, startAudit(t, args...).outcome().findings("publish-denied"))
}
