//go:build unix

package main

import (
	"bytes"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
)

func TestAnEmptyCapturePassesNothing(t *testing.T) {
	t.Parallel()
	var file bytes.Buffer
	require.NoError(t, pcapgo.NewWriter(&file).WriteFileHeader(65535, layers.LinkTypeEthernet))
	o := startAudit(t, "--pcap", bt.WriteFile(t, "empty.pcap", file.String())).outcome()
	require.Equal(t, 3, o.code)
	for _, c := range o.Checks {
		require.NotEqual(t, model.Pass, c.Status, c.Rule)
	}
}

func TestRefusalsOfClientsOutOfSightDoNotPass(t *testing.T) {
	t.Parallel()
	s := &bt.Script{Subscribe: func(_ net.Conn, _ string, suback []byte) []byte {
		return slices.Concat(suback,
			bt.Published("$SYS/brokers/emqx@127.0.0.1/version", "5.8.9"),
			bt.Published("$SYS/brokers/emqx@127.0.0.1/metrics/packets/subscribe/error", "7"))
	}}
	o := startAudit(t, s.Start(t), "--client-id", "audit1", "--for", "1s").outcome()
	require.Equal(t, "emqx", o.Broker.Product)
	o.requireIncomplete(t, "suback-rejected")
}

func TestTooManyRefusalsCostOnlyRefusals(t *testing.T) {
	t.Parallel()
	s := startEmptySite(t, "log_type all", bt.DynamicSecurity(t, "site/#", "$SYS/#"))
	s.policy = bt.WriteFile(t, "p.yaml", sitePolicy+"branches: ['site/#']")
	s.connect()
	for i := range 10_001 {
		s.laptop.Try(fmt.Sprint("x/", i), 0)
	}
	o := s.audit("--log", s.Log)
	require.Equal(t, []string{"suback-rejected"}, o.IncompleteChecks())
	o.requireIncomplete(t, "suback-rejected", "10,000")

	s.laptop.Close()
	require.Empty(t, s.audit("--log", s.Log).IncompleteChecks())
}

func TestEachFailedSourceHasItsOwnGap(t *testing.T) {
	t.Parallel()
	s := startSite(t, bt.LogSubscribes, bt.DynamicSecurity(t, "site/#", "$SYS/#"))
	o := s.audit("-t", "a/#", "-t", "b/#", "--snapshot", "a.db", "--snapshot", "b.db", "--for", "0")
	for _, source := range []string{"a/#", "b/#", "snapshot a.db", "snapshot b.db"} {
		require.NotEmpty(t, o.gap(t, source).Detail)
	}
}

func TestWithEveryCoreRuleOffNothingIsClear(t *testing.T) {
	t.Parallel()
	policy := bt.WriteFile(t, "p.yaml", "rules: {"+strings.Join(coreRules, ": off, ")+": off}")
	p := start(t, "audit", "--policy", policy, "--log", holderLog(t, "hmi", "site/a/t"))
	require.Equal(t, 3, p.wait())
	require.Contains(t, p.stdout.String(), "every core check is turned off")
}

func TestNoSparkplugTrafficIsNothingToCheck(t *testing.T) {
	t.Parallel()
	c := startSite(t).audit().check("sparkplug-gap")
	require.Equal(t, model.NotChecked, c.Status)
	require.Contains(t, c.Reason, "nothing to check")
}

func TestAnUpgradedQoSDoesNotHideAPublishersOwn(t *testing.T) {
	t.Parallel()
	s := startSite(t, "log_type all", "upgrade_outgoing_qos true")
	bt.Connect(t, s.Address, "gw-2").Repeat(0, "site/b/telemetry/t")
	require.Equal(t, []string{"error historian-qos0 historian-1 site/+/telemetry/#"}, s.audit("--log", s.Log, "--for", "5s").findings(coreRules...))
}

func TestPartOfABranchHiddenFromTheAuditor(t *testing.T) {
	t.Parallel()
	acl := bt.WriteFile(t, "acl", "topic readwrite #\ntopic read $SYS/#\nuser auditor\ntopic read site/a/#\ntopic read $SYS/#\n")
	s := startSite(t, "log_type all", "acl_file "+acl)
	bt.Connect(t, s.Address, "gw-2").Repeat(0, "site/b/telemetry/t")
	o := s.audit("--log", s.Log, "-u", "auditor", "-t", "site/#", "--for", "6s")
	o.requireGap(t, model.TopicsWithheld)
	o.requireIncomplete(t, "historian-qos0", "site/b/telemetry/t", "right to read")
}
