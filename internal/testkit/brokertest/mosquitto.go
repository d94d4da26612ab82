package brokertest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Settings for Mosquitto.
const (
	LogSubscribes = "log_type error\nlog_type warning\nlog_type notice\nlog_type information\nlog_type subscribe\nlog_type unsubscribe"
	LogTopics     = "log_dest topic\n" + LogSubscribes
)

// Mosquitto is a running broker that logs to a file, and updates $SYS as often as it can.
type Mosquitto struct {
	*Process
	Port    int
	Address string
	Dir     string
	Log     string // the log file
	Stdout  string // the file that has its standard output
}

// StartMosquitto starts a broker with more lines for its configuration.
func StartMosquitto(t testing.TB, settings ...string) *Mosquitto {
	t.Helper()
	m := &Mosquitto{Port: FreePort(t), Dir: t.TempDir()}
	m.Address, m.Log, m.Stdout = Loopback(m.Port), filepath.Join(m.Dir, "mosquitto.log"), filepath.Join(m.Dir, "stdout")
	conf := fmt.Sprintf("user root\nallow_anonymous true\nsys_interval 1\nlog_dest file %s\npersistence_location %s/\nlistener %d 127.0.0.1\n%s\n",
		m.Log, m.Dir, m.Port, strings.Join(settings, "\n"))
	require.NoError(t, os.WriteFile(filepath.Join(m.Dir, "mosquitto.conf"), []byte(conf), 0o600))
	m.Run(t)
	return m
}

// Run starts the broker, or starts it again after Stop.
func (m *Mosquitto) Run(t testing.TB) {
	t.Helper()
	cmd := exec.Command(Need(t, "mosquitto"), "-c", filepath.Join(m.Dir, "mosquitto.conf"))
	stdout, err := os.Create(m.Stdout)
	require.NoError(t, err)
	defer stdout.Close()
	cmd.Stdout, cmd.Stderr = stdout, stdout
	m.Process = Start(t, cmd, m.Port)
}

// AwaitLog waits until the log holds some text at least n times.
func (m *Mosquitto) AwaitLog(t testing.TB, text string, n int) {
	t.Helper()
	Until(t, "the log line "+text, func() bool {
		log, _ := os.ReadFile(m.Log)
		return strings.Count(string(log), text) >= n
	})
}

// WriteFile writes a file for the length of a test, and returns its path.
func WriteFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// DynamicSecurity returns settings under which anyone may subscribe to these
// patterns, and to no others.
func DynamicSecurity(t testing.TB, patterns ...string) string {
	t.Helper()
	var acls []string
	for _, p := range patterns {
		acls = append(acls, fmt.Sprintf(`{"acltype":"subscribePattern","topic":%q,"allow":true}`, p))
	}
	return DynamicSecurityFile(t, WriteFile(t, "dynsec.json", `{
		"defaultACLAccess":{"publishClientSend":true,"publishClientReceive":true,"subscribe":false,"unsubscribe":true},
		"clients":[],"anonymousGroup":"all","groups":[{"groupname":"all","roles":[{"rolename":"reader"}]}],
		"roles":[{"rolename":"reader","acls":[`+strings.Join(acls, ",")+`]}]}`))
}

// DynamicSecurityFile returns settings under which a file has the logins and their rights.
func DynamicSecurityFile(t testing.TB, path string) string {
	t.Helper()
	plugins, _ := filepath.Glob("/usr/lib/*/mosquitto_dynamic_security.so")
	if len(plugins) == 0 {
		Skip(t, "Mosquitto's dynamic security plugin is not installed")
	}
	return "plugin " + plugins[0] + "\nplugin_opt_config_file " + path
}
