package brokertest

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// optIn skips a test whose broker is slow to install or start, unless MQTTAUDIT_TEST_BROKERS is set.
func optIn(t testing.TB) {
	t.Helper()
	if os.Getenv("MQTTAUDIT_TEST_BROKERS") == "" {
		t.Skip("set MQTTAUDIT_TEST_BROKERS=1 to run it; see docs/brokers.md")
	}
}

// StartRabbitMQ starts a node with MQTT and the management API. The user
// "auditor" has the least rights that show everything; "untagged" lacks its
// monitoring tag, and "outsider" its permission entry.
func StartRabbitMQ(t testing.TB) *Broker {
	t.Helper()
	optIn(t)
	dir, mqtt, api, epmd := t.TempDir(), FreePort(t), FreePort(t), FreePort(t)
	b := &Broker{Address: Loopback(mqtt), API: "http://" + Loopback(api), Log: filepath.Join(dir, "rabbit.log")}
	conf := WriteFile(t, "rabbitmq.conf", fmt.Sprintf(`listeners.tcp = none
mqtt.listeners.tcp.1 = %s
management.tcp.ip = 127.0.0.1
management.tcp.port = %d
distribution.listener.interface = 127.0.0.1
collect_statistics_interval = 500
log.file = %s
load_definitions = %s
`, b.Address, api, b.Log, WriteFile(t, "definitions.json", rabbitDefinitions(t))))

	// The node would otherwise start a port mapper that outlives it.
	Start(t, exec.Command(Need(t, "epmd"), "-address", "127.0.0.1", "-port", strconv.Itoa(epmd)), epmd)
	cmd := exec.Command(Need(t, "rabbitmq-server"))
	cmd.Env = append(os.Environ(), "HOME="+dir, "LANG=C.UTF-8",
		"ERL_EPMD_ADDRESS=127.0.0.1", "ERL_EPMD_PORT="+strconv.Itoa(epmd),
		"RABBITMQ_NODENAME=rabbit@localhost", "RABBITMQ_DIST_PORT="+strconv.Itoa(FreePort(t)),
		"RABBITMQ_CONFIG_FILE="+conf, "RABBITMQ_MNESIA_BASE="+dir, "RABBITMQ_LOG_BASE="+dir,
		"RABBITMQ_ENABLED_PLUGINS_FILE="+WriteFile(t, "plugins", "[rabbitmq_mqtt,rabbitmq_management]."),
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+S 1:1 +sbwt none -start_epmd false -kernel inet_dist_use_interface {127,0,0,1}")
	b.Process = Start(t, cmd, mqtt)
	b.AwaitLog(t, "Server startup complete")
	return b
}

func rabbitDefinitions(t testing.TB) string {
	type object = map[string]any
	var users, permissions []object
	for _, u := range []struct{ name, tags, may string }{
		{"app", "", ".*"}, {"limited", "", ".*"}, {"auditor", "monitoring", "^$"}, {"untagged", "management", "^$"}, {"outsider", "monitoring", ""},
	} {
		users = append(users, object{"name": u.name, "password": Password, "tags": u.tags})
		if u.may != "" {
			permissions = append(permissions, object{"user": u.name, "vhost": "/", "configure": u.may, "write": u.may, "read": u.may})
		}
	}
	data, err := json.Marshal(object{
		"vhosts": []object{{"name": "/"}}, "users": users, "permissions": permissions,
		"topic_permissions": []object{{"user": "limited", "vhost": "/", "exchange": "amq.topic", "read": `^site\.`, "write": `^site\.`}},
	})
	require.NoError(t, err)
	return string(data)
}
