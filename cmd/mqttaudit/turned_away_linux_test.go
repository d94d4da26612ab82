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
	require.Contains(t, o.finding(t, "publish-denied", "gw-2-new").Evidence, "access rule: "+debianInclude+"/acl:5: pattern write site/%c/#")
}
