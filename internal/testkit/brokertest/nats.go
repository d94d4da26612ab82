package brokertest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Broker is a running broker other than Mosquitto.
type Broker struct {
	*Process
	Address string // for MQTT
	API     string // the admin API's URL, if it has one
	Log     string // the log file, if it has one
}

// Password is that of every user on these brokers. The user "app" may do
// anything, and "limited" may subscribe to site/# but not to secret/#.
const Password = "demo-pass"

// StartNATS starts a NATS server with MQTT and monitoring.
func StartNATS(t testing.TB) *Broker {
	t.Helper()
	dir, mqtt, monitor := t.TempDir(), FreePort(t), FreePort(t)
	b := &Broker{Address: Loopback(mqtt), API: "http://" + Loopback(monitor), Log: filepath.Join(dir, "nats.log")}
	conf := WriteFile(t, "nats.conf", fmt.Sprintf(`
server_name: test
listen: "127.0.0.1:-1"
http: %q
log_file: %q
jetstream { store_dir: %q }
mqtt { listen: %q }
authorization { users: [
  { user: app, password: %[5]q }
  { user: limited, password: %[5]q, permissions: { subscribe: { deny: ["secret", "secret.>"] } } }
] }
`, Loopback(monitor), b.Log, dir, b.Address, Password))
	b.Process = Start(t, exec.Command(Need(t, "nats-server"), "-c", conf), mqtt)
	return b
}

// AwaitLog waits until the log holds some text.
func (b *Broker) AwaitLog(t testing.TB, text string) {
	t.Helper()
	Until(t, "the log line "+text, func() bool {
		log, _ := os.ReadFile(b.Log)
		return strings.Contains(string(log), text)
	})
}
