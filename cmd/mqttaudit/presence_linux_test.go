package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	bt "mqttaudit/internal/testkit/brokertest"
)

func TestDiscoveryFindsABridgeThatIsDownAndAStoppedHistorian(t *testing.T) {
	if !isolated(t) {
		return
	}
	// Nothing listens on that port in this test's own network.
	site := startDebianSite(t, bridgeTo("127.0.0.1:1884", "topic site/b/# in 1"))
	site.connect(bt.Login{ID: "gw-1"}).Repeat(1, "site/a/t")
	site.connect(bt.Login{ID: "historian-1"}).Subscribe("site/#", 1).Close()
	policy := bt.WriteFile(t, "policy.yaml", `
clients: [{id: historian-1, role: historian}, {id: link, role: bridge}, {id: gw-1, required: true}]
expect: [{filter: "site/a/#", every: 2s}, {filter: "site/b/#", every: 2s}]`)
	o := discoverAs(t, nil, "--policy", policy, "-t", "site/#", "-u", "plant", "--password-file", bt.WriteFile(t, "password", "secret")).outcome()
	require.ElementsMatch(t, []string{"error bridge-down local.edge ", "error missing-client historian-1 "}, o.findings())
	down := o.findingOf(t, "bridge-down", "local.edge")
	require.Contains(t, down.Evidence, debianInclude+"/site.conf:10: topic site/b/# in 1")
	require.Len(t, down.Explains, 2)
}
