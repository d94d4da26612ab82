package main

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
)

// With TLS and default logging, Mosquitto says nothing of a publish that it denies.
func TestDeniedPublisherIsInferredOnAStockSite(t *testing.T) {
	if !isolated(t) {
		return
	}
	site := startDebianSite(t)
	site.connect(bt.Login{ID: "historian-1"}).Subscribe("site/+/t", 1)
	acl := "# the plant\nuser plant\ntopic read $SYS/#\ntopic read site/#\npattern write site/%c/#\n"
	require.NoError(t, os.WriteFile(debianInclude+"/acl", []byte(acl), 0o644))
	site.Signal(syscall.SIGHUP)
	bt.Until(t, "the reload", func() bool { return strings.Contains(readFile(t, debianLog), "Reloading config") })
	site.connect(bt.Login{ID: "gw-1"}).Repeat(1, "site/gw-1/t")
	password := bt.WriteFile(t, "password", "secret")
	audit := func() outcome {
		return discoverAs(t, nil, "-u", "plant", "--password-file", password, "--for", "5s").outcome()
	}
	healthy := audit()
	require.Equal(t, model.Pass, healthy.check("publish-denied").Status, healthy.check("publish-denied").Reason)

	site.connect(bt.Login{ID: "gw-2-new", V311: true}).Repeat(1, "site/gw-2/t")
	o := audit()
	require.Equal(t, []string{"warning publish-denied gw-2-new "}, o.findings("publish-denied"), o.check("publish-denied").Reason)
	require.Contains(t, o.findingOf(t, "publish-denied", "gw-2-new").Evidence, "access rule: "+debianInclude+"/acl:5: pattern write site/%c/#")
}

// MQTT 3.1.1 is told nothing of a denied publish, nor of why the broker hangs up.
func TestCaptureShowsLoopsAndForbiddenPublishes(t *testing.T) {
	t.Parallel()
	passwords := bt.WriteFile(t, "passwords", "pump:secret\n")
	bt.Do(t, "mosquitto_passwd", "-U", passwords)
	acl := bt.WriteFile(t, "acl", "user pump\ntopic write pv/1/#\n")
	m := bt.StartMosquitto(t, "password_file "+passwords, "acl_file "+acl)
	stop := tcpdump(t, m.Port)
	knock(t, m.Address, connectWithTypo)
	knock(t, m.Address, connectPanel+subscribeBadly)
	for id, name := range map[string]string{"good": "pv/1/b", "old": "pv/2/a", "new": "pv/2/a"} {
		c := bt.ConnectAs(t, m.Address, bt.Login{ID: id, User: "pump", Password: "secret", V311: id != "new"})
		c.Publish("pv/1/a", 1, nil)
		c.Publish(name, 1, nil)
		c.Sync()
	}
	m.AwaitLog(t, "not authorised", 4)
	m.AwaitLog(t, "malformed packet", 4)
	pcap := stop()

	o := startAudit(t, "--pcap", pcap, "--acl", acl).outcome()
	require.ElementsMatch(t, []string{"warning publish-denied old ", "error publish-denied new "}, o.findings("publish-denied"))
	require.Contains(t, o.findingOf(t, "publish-denied", "old").Fix, "`topic write pv/2/a`")
	require.Contains(t, o.findingOf(t, "connection-loop", "panel").Message, "home/#/temp")

	o = startAudit(t, "--pcap", pcap, "--log", m.Log).outcome()
	require.ElementsMatch(t, []string{"warning connection-loop pump ", "warning connection-loop panel "}, o.findings("connection-loop"))
	require.Contains(t, o.check("publish-denied").Reason, "--acl")
}

// Its login may write a topic that has traffic, so only the broker's count and the bytes can single it out.
func TestDeniedPublisherIsTheOneWhoseBytesNothingExplains(t *testing.T) {
	if !isolated(t) {
		return
	}
	site := startDebianSite(t)
	site.connect(bt.Login{ID: "gw-1"}).Repeat(0, "site/a/t")
	site.connect(bt.Login{ID: "gw-2"}).Repeat(0, "another/plant/b/flow")
	o := discoverAs(t, nil, "-u", "plant", "--password-file", bt.WriteFile(t, "password", "secret"), "--for", "8s").outcome()
	require.Equal(t, []string{"warning publish-denied gw-2 "}, o.findings("publish-denied"), o.check("publish-denied").Reason)
}
