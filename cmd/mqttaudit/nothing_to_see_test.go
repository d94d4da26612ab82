//go:build unix

package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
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
	for _, rule := range []string{"broad-filter", "suback-rejected"} {
		o.requireIncomplete(t, rule, "holds no MQTT", "interface and port", "long enough")
		require.NotRegexp(t, "URL|--pcap", o.check(rule).Reason)
	}
}

// auditRefusingEMQX audits a mock that counts refusals on $SYS, and shows no client.
func auditRefusingEMQX(t *testing.T, args ...string) outcome {
	s := &bt.Script{Subscribe: func(_ net.Conn, _ string, suback []byte) []byte {
		return slices.Concat(suback,
			bt.Published("$SYS/brokers/emqx@127.0.0.1/version", "5.8.9"),
			bt.Published("$SYS/brokers/emqx@127.0.0.1/metrics/packets/subscribe/error", "7"))
	}}
	// The script answers only for branches, so $SYS must share their connection.
	o := startAudit(t, append(args, s.Start(t), "--client-id", "audit1", "--for", "2s")...).outcome()
	require.Equal(t, "emqx", o.Broker.Product)
	return o
}

func TestRefusalsOfClientsOutOfSightDoNotPass(t *testing.T) {
	t.Parallel()
	auditRefusingEMQX(t).requireIncomplete(t, "suback-rejected", "refused 7 subscribes", "does not say whose")
}

func TestAnAPIsCountDoesNotEraseAHigherOne(t *testing.T) {
	t.Parallel()
	pages := map[string]string{
		"/api/v5/clients":       `{"data":[{"clientid":"hmi-1","connected":true}],"meta":{"hasnext":false}}`,
		"/api/v5/subscriptions": `{"data":[{"clientid":"hmi-1","topic":"site/a/t","qos":0}],"meta":{"hasnext":false}}`,
		"/api/v5/metrics": `[{"packets.subscribe.error":0,"authorization.deny":0,"packets.publish.auth_error":0,"packets.subscribe.received":1,
			"packets.suback.sent":1,"delivery.dropped.queue_full":0,"delivery.dropped.too_large":0}]`,
		"/api/v5/nodes": `[{"version":"5.8.9"}]`,
	}
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, pages[r.URL.Path])
	}))
	defer api.Close()
	o := auditRefusingEMQX(t, "--api", api.URL)
	require.Equal(t, []string{"hmi-1 site/a/t 0"}, o.held())
	require.EqualValues(t, 7, o.Broker.Counters[model.StatRefusals])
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

func TestTwoGapsOfOneKindAreBothKept(t *testing.T) {
	t.Parallel()
	args := []string{"--log", holderLog(t, "hmi", "site/a/t")}
	names := []string{"m.log.1.gz", "m.log.2.gz"}
	for _, name := range names {
		var file bytes.Buffer
		w := gzip.NewWriter(&file)
		_, _ = io.WriteString(w, "1000000000: New client connected from 10.0.0.8:1 as gw (p2, c1, k60).\n")
		require.NoError(t, w.Flush()) // and never closed
		args = append(args, "--log", bt.WriteFile(t, name, file.String()))
	}
	gaps := startAudit(t, args...).outcome().gaps(model.GapFailed)
	for _, name := range names {
		require.Contains(t, gaps, name+" is cut short")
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
	o.requireIncomplete(t, "historian-qos0", "site/b/telemetry/t", "login read all of")
}
