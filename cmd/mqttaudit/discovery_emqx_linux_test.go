package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	bt "mqttaudit/internal/testkit/brokertest"
)

// posedEMQX is a process that looks like EMQX's and holds its ports. The test answers on them.
type posedEMQX struct {
	dir string
	// These count the connections to each port, and the API's requests that had the key.
	mqtt, distribution, keyed atomic.Int32
}

func poseAsEMQX(t *testing.T, uid uint32) *posedEMQX {
	e := &posedEMQX{dir: t.TempDir()}
	require.NoError(t, os.Chmod(filepath.Dir(e.dir), 0o755))
	for i, file := range [][2]string{
		{"etc/emqx.conf", "node.cookie = s3cret\nlisteners.tcp.default.bind = 1884\nlisteners.ws.default.enable = false\ndashboard.listeners.http.bind = 8083"},
		{"etc/acl.conf", "{deny, all}."}, {"log/emqx.log.2", ""}, {"log/emqx.log.1", ""}, {"log/emqx.log.idx", ""},
	} {
		name := filepath.Join(e.dir, file[0])
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(t, os.WriteFile(name, []byte(file[1]), 0o644))
		require.NoError(t, os.Chtimes(name, time.Time{}, time.Now().Add(time.Duration(i-10)*time.Minute)))
	}
	bt.Do(t, "cp", bt.Need(t, "sh"), e.dir+"/beam.smp")
	cmd := exec.CommandContext(t.Context(), e.dir+"/beam.smp", "-c", "read line", "--", "-root", e.dir, "-setcookie", "s3cret", "-emqx_data_dir", "data")
	cmd.Dir, cmd.Env = e.dir, []string{"EMQX_LISTENERS__TCP__DEFAULT__BIND=127.0.0.1:11883", "EMQX_DEFAULT_LOG_HANDLER=file", "EMQX_NODE__COOKIE=s3cret"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid}}
	listen := func(port int) net.Listener {
		l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
		require.NoError(t, err)
		socket, err := l.File() // Accept then blocks, and so would Close: the ports end with the namespace
		require.NoError(t, err)
		cmd.ExtraFiles = append(cmd.ExtraFiles, socket)
		return l
	}
	go countConnections(listen(4370), &e.distribution)
	go countConnections(listen(11883), &e.mqtt)
	api := listen(8083)
	go func() {
		_ = http.Serve(api, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, secret, _ := r.BasicAuth(); secret == "key-s3cret" {
				e.keyed.Add(1)
			}
			http.NotFound(w, r)
		}))
	}()
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return e
}

func countConnections(l net.Listener, n *atomic.Int32) {
	for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
		n.Add(1)
		_ = conn.Close()
	}
}

func (e *posedEMQX) audit(t *testing.T, args ...string) string {
	p := discoverAs(t, nil, append(args, "--for", "1s")...)
	p.wait()
	require.NotContains(t, p.stderr.String()+p.stdout.String(), "s3cret")
	require.Zero(t, e.distribution.Load())
	return p.stderr.String()
}

func withAPIKey(t *testing.T) []string {
	return []string{"--api-username", "key", "--api-password-file", bt.WriteFile(t, "key", "key-s3cret")}
}

func TestDiscoveryOfEMQX(t *testing.T) {
	if !isolated(t) {
		return
	}
	e := poseAsEMQX(t, 0)
	said := e.audit(t)
	require.Regexp(t, `found EMQX, process \d+, at mqtt://127.0.0.1:11883\n`, said)
	require.Contains(t, said, fmt.Sprintf("using its configuration, %s/log/emqx.log.1 (+1 rotated) and its sockets", e.dir))
	require.Contains(t, said, "its API at http://127.0.0.1:8083 ")
	require.NotZero(t, e.mqtt.Load())

	require.Contains(t, e.audit(t, withAPIKey(t)...), "the API at http://127.0.0.1:8083 and")
	require.NotZero(t, e.keyed.Load())
}

func TestAPersonsEMQXIsSentNoAPIKey(t *testing.T) {
	if !isolated(t) {
		return
	}
	e := poseAsEMQX(t, 1001)
	require.Contains(t, e.audit(t, withAPIKey(t)...), "so it is sent no API key")
	require.Zero(t, e.keyed.Load())
}
