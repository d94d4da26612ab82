package host

import (
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	bt "mqttaudit/internal/testkit/brokertest"
)

func TestDockerTarget(t *testing.T) {
	if !bt.Isolated(t) {
		return
	}
	program := filepath.Join(t.TempDir(), "docker-proxy")
	require.NoError(t, os.Symlink(bt.Need(t, "sh"), program))
	proxy := exec.CommandContext(t.Context(), program, "-c", "sleep 600; exit", "docker-proxy", "-proto", "tcp",
		"-host-ip", "127.0.0.1", "-host-port", "11883", "-container-ip", "172.17.0.2", "-container-port", "1883")
	require.NoError(t, proxy.Start())
	t.Cleanup(func() { _ = proxy.Wait() })

	bt.Until(t, "the published port", func() bool {
		target, _ := dockerTarget(netip.MustParseAddrPort("127.0.0.1:11883"))
		return target.String() == "172.17.0.2:1883"
	})
	_, published := dockerTarget(netip.MustParseAddrPort("127.0.0.1:1883"))
	require.False(t, published)
}
