package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	bt "mqttaudit/internal/testkit/brokertest"
)

func TestExportSparesTheClientList(t *testing.T) {
	t.Parallel()
	const devices = "id,role\nhmi-1,hmi\n"
	list := bt.WriteFile(t, "devices.csv", devices)
	policy := bt.WriteFile(t, "p.yaml", "clients_file: "+list+"\n")
	log := bt.WriteFile(t, "broker.log", "1700000000: New client connected from 127.0.0.1:5 as laptop (p2, c1, k60).\n")
	s := openScreen(t, "watch", "--log", log, "--policy", policy)
	s.await("laptop")
	s.tmux("send-keys", "e", "C-u", list, "Enter")
	s.await("Replace it?")
	s.tmux("send-keys", "y", "Enter")
	s.await("Export failed: will not write")
	kept, err := os.ReadFile(list)
	require.NoError(t, err)
	require.Equal(t, devices, string(kept))
}
