package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	bt "mqttaudit/internal/testkit/brokertest"
)

// screen is the command in a tmux server of its own.
type screen struct {
	t      *testing.T
	socket string
}

func openScreen(t *testing.T, args ...string) *screen {
	bt.Need(t, "tmux")
	dir, err := os.MkdirTemp("", "tmux") // short, as a socket's path must be
	require.NoError(t, err)
	s := &screen{t, filepath.Join(dir, "socket")}
	s.tmux(append([]string{"-f", os.DevNull, "new-session", "-d", "-c", t.TempDir(), "-x", "160", "-y", "50", "mqttaudit"}, args...)...)
	t.Cleanup(func() {
		_ = exec.Command("tmux", "-S", s.socket, "kill-server").Run()
		_ = os.RemoveAll(dir)
	})
	return s
}

func (s *screen) tmux(args ...string) string {
	out, err := exec.Command("tmux", append([]string{"-u", "-S", s.socket}, args...)...).CombinedOutput()
	require.NoError(s.t, err, "%s", out)
	return string(out)
}

// await returns the screen once it shows all of some texts.
func (s *screen) await(texts ...string) (shown string) {
	s.t.Helper()
	for _, text := range texts {
		bt.Until(s.t, "the screen to show "+text, func() bool {
			shown = s.tmux("capture-pane", "-p")
			return strings.Contains(shown, text)
		})
	}
	return shown
}

func TestWatchNamesEachCulprit(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, bt.LogTopics, bt.DynamicSecurity(t, "site/#", "$SYS/#"))
	s := openScreen(t, "watch", m.Address, "-t", "secret/#", "-t", "site/#", "--policy", bt.WriteFile(t, "p.yaml", plantPolicy+"rules: {outdraws-historian: off}"))
	awaitProbe(t, m, "site/#")
	startPlant(t, m)
	shown := s.await("laptop", "a stranger", "historian-lossy", "historian-starved", "secret/#")
	require.NotContains(t, shown, "historian-good")
	require.NotContains(t, shown, "hmi-1")
	s.tmux("send-keys", "q")
	m.AwaitLog(t, " disconnected.", 3)
}

func TestApproveInTheUI(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, bt.LogSubscribes)
	bt.Connect(t, m.Address, "laptop").Subscribe("site/#", 0)
	policy := bt.WriteFile(t, "p.yaml", "# Plant A\nclients_file: "+bt.WriteFile(t, "devices.csv", "Devices;\r\nClient ID;Role\r\nhmi-1;HMI\r\n")+"\n")
	s := openScreen(t, "watch", m.Address, "--log", m.Log, "--policy", policy)
	s.await("unknown-client", "broad-filter")
	s.tmux("send-keys", "2", "a", "OT", "Enter", "Commissioning", "Enter", "2099-06-30", "Enter")
	s.await("Added laptop", "✓ OT")
	s.tmux("send-keys", "3", "/", "laptop", "Enter", "a", "OT", "Enter", "Enter")
	s.await("no findings")
	text, err := os.ReadFile(policy)
	require.NoError(t, err)
	require.Regexp(t, `^# Plant A\n(?s:.*)purpose: "Commissioning"\n    expires: 2099-06-30\nclients:\n  - id: "laptop"\n    role: engineering`, string(text))
}
