package brokertest

import (
	"flag"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const isolatedVariable = "MQTTAUDIT_TEST_ISOLATED"

// Isolated runs the calling test again in PID, mount and network namespaces of its own,
// where the only processes and ports are those that it starts. It is true in that run,
// so a test begins with
//
//	if !brokertest.Isolated(t) {
//		return
//	}
func Isolated(t *testing.T) bool {
	t.Helper()
	if os.Getenv(isolatedVariable) == t.Name() {
		require.Equal(t, 1, os.Getpid(), "the test has no PID namespace of its own")
		Do(t, "ip", "link", "set", "lo", "up")
		return true
	}
	Need(t, "mosquitto")
	Need(t, "ip")
	unshare := []string{"--pid", "--kill-child", "--mount-proc", "--net"}
	if exec.Command(Need(t, "unshare"), append(unshare, "true")...).Run() != nil {
		Skip(t, "making namespaces needs root")
	}
	self, err := os.Executable()
	require.NoError(t, err)
	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := exec.CommandContext(t.Context(), "unshare", append(unshare, self, "-test.v", "-test.run="+only)...)
	flag.Visit(func(f *flag.Flag) { // the test's own flags may decide which subtests there are
		if !strings.HasPrefix(f.Name, "test.") {
			cmd.Args = append(cmd.Args, "-"+f.Name+"="+f.Value.String())
		}
	})
	cmd.Env = append(os.Environ(), isolatedVariable+"="+t.Name())
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	if strings.Contains(string(out), "--- SKIP: "+t.Name()) {
		t.Skipf("%s", out)
	}
	require.Contains(t, string(out), "--- PASS: "+t.Name())
	t.Logf("%s", out)
	return false
}

// Do runs a program, which must succeed.
func Do(t testing.TB, program string, args ...string) {
	t.Helper()
	out, err := exec.Command(Need(t, program), args...).CombinedOutput()
	require.NoError(t, err, "%s: %s", program, out)
}
