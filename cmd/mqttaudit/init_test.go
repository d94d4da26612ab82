package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/config"
	bt "mqttaudit/internal/testkit/brokertest"
)

func TestInitOnALargeSiteWritesAPolicyThatOpens(t *testing.T) {
	t.Parallel()
	const clients = 25_000
	var log strings.Builder
	for i := range clients {
		fmt.Fprintf(&log, "1700000000: New client connected from 10.0.0.1:%d as device-%06d (p2, c1, k60).\n", 1024+i, i)
		fmt.Fprintf(&log, "1700000000: device-%06d 1 site/a/device-%06d/cmd/#\n", i, i)
	}
	p := start(t, "init", "--log", bt.WriteFile(t, "broker.log", log.String()))
	require.Zero(t, p.wait(), p.stderr.String())
	require.NotContains(t, p.stderr.String(), "Left out")
	text, err := os.ReadFile(filepath.Join(p.cmd.Dir, config.DefaultPolicy))
	require.NoError(t, err)

	confirmed := bt.WriteFile(t, "p.yaml", strings.ReplaceAll(string(text), "\n#  ", "\n  "))
	site, err := config.PolicyFile(confirmed).Load()
	require.NoError(t, err)
	require.Len(t, site.Clients, clients)
	require.Len(t, site.Wildcards, clients)
}
