package main

import (
	"crypto/tls"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	bt "mqttaudit/internal/testkit/brokertest"
)

const (
	debianConfig  = "/etc/mosquitto/mosquitto.conf"
	debianInclude = "/etc/mosquitto/conf.d"
	debianLog     = "/var/log/mosquitto/mosquitto.log"
	debianAddress = "127.0.0.1:8883"
	nobody        = "65534"
)

var debianFolders = []string{debianInclude, filepath.Dir(debianLog), "/var/lib/mosquitto"}

// debianSite is Debian's Mosquitto as a site runs it: TLS only, with passwords, an ACL file and
// default logging. It takes over Debian's folders and port, so its test must be isolated.
type debianSite struct {
	*bt.Process
	t *testing.T
}

func startDebianSite(t *testing.T, settings ...string) *debianSite {
	if !fileExists(debianInclude) {
		bt.Skip(t, "Mosquitto is not Debian's")
	}
	for _, folder := range append(debianFolders, "/run") {
		bt.Do(t, "mount", "-t", "tmpfs", "-o", "mode=755", "none", folder)
	}
	require.NoError(t, os.Mkdir("/run/mosquitto", 0o755))
	bt.Do(t, "chown", append([]string{"mosquitto", "/run/mosquitto"}, debianFolders[1:]...)...)
	certificate := bt.NewCA(t).Issue(t, "broker.plant.example", time.Hour)
	files := map[string]string{
		"server.crt": readFile(t, certificate.File), "server.key": readFile(t, certificate.KeyFile), "passwords": "plant:secret\n",
		"acl": "topic read site/#\ntopic read $SYS/#\nuser plant\ntopic readwrite site/#\ntopic read $SYS/#\n",
		"site.conf": strings.ReplaceAll(`sys_interval 1
password_file @/passwords
acl_file @/acl
listener 8883 127.0.0.1
certfile @/server.crt
keyfile @/server.key
`, "@", debianInclude) + strings.Join(settings, "\n"),
	}
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(debianInclude, name), []byte(text), 0o644))
	}
	bt.Do(t, "mosquitto_passwd", "-U", debianInclude+"/passwords")
	s := &debianSite{t: t}
	s.run()
	return s
}

func (s *debianSite) run() {
	s.Process = bt.Start(s.t, exec.Command(bt.Need(s.t, "mosquitto"), "-c", debianConfig), 8883)
}

func (s *debianSite) connect(l bt.Login) *bt.Client {
	l.User, l.Password, l.TLS = "plant", "secret", &tls.Config{InsecureSkipVerify: true}
	return bt.ConnectAs(s.t, debianAddress, l)
}

// connectPlant connects the clients, and then rotates the log as Debian does.
func (s *debianSite) connectPlant() (laptop *bt.Client) {
	s.connect(bt.Login{ID: "historian-1", Persistent: true}).Subscribe("site/+/telemetry/#", 1)
	s.connect(bt.Login{ID: "hmi-1"}).Subscribe("site/a/state", 0)
	laptop = s.connect(bt.Login{ID: "laptop", V311: true}).Subscribe("site/#", 0)
	s.connect(bt.Login{ID: "gw-1"}).Repeat(1, "site/a/telemetry/t", "site/a/state", "site/a/alarms/door")
	s.connect(bt.Login{ID: "gw-2"}).Repeat(1, "site/bb/telemetry/flow", "site/bb/state", "site/bb/diagnostics")
	s.rotate()
	return laptop
}

// rotate does as logrotate, but keeps only two old files.
func (s *debianSite) rotate() {
	if fileExists(debianLog + ".1.gz") {
		require.NoError(s.t, os.Rename(debianLog+".1.gz", debianLog+".2.gz"))
	}
	require.NoError(s.t, os.Rename(debianLog, debianLog+".1"))
	s.Signal(syscall.SIGHUP)
	bt.Until(s.t, "a new log", func() bool { return fileExists(debianLog) })
	bt.Do(s.t, "gzip", debianLog+".1")
}

// discoverAs audits with discovery, through a command such as setpriv that runs the rest of its arguments.
func discoverAs(t *testing.T, wrapper []string, args ...string) *process {
	p := command(t, append([]string{"audit", discover, "--format", "json", "--for", "3s"}, args...)...)
	if wrapper != nil {
		const program = "/run/mqttaudit" // where any user can reach it
		require.NoError(t, os.WriteFile(program, nil, 0o755))
		bt.Do(t, "mount", "--bind", p.cmd.Path, program)
		t.Cleanup(func() { _ = syscall.Unmount(program, syscall.MNT_DETACH) })
		p.cmd.Path, p.cmd.Dir = bt.Need(t, wrapper[0]), "/run"
		p.cmd.Args = append(append(wrapper, program), p.cmd.Args[1:]...)
	}
	require.NoError(t, p.cmd.Start())
	return p
}

// asNobody runs a command without root.
func asNobody(options ...string) []string {
	return append([]string{"setpriv", "--reuid", nobody, "--regid", nobody, "--clear-groups"}, options...)
}

// outsideContainer runs a command where neither the broker's folders nor its ports are.
func outsideContainer() []string {
	script := "ip link set lo up"
	for _, folder := range debianFolders {
		script += " && mount -t tmpfs none " + folder
	}
	return []string{"unshare", "--mount", "--net", "sh", "-c", script + ` && exec "$@"`, "sh"}
}

// others lists the IDs of the connected clients, but for the auditor's.
func (o outcome) others() (ids []string) {
	for _, c := range o.Clients {
		if !c.Self && !c.Gone {
			ids = append(ids, c.ID)
		}
	}
	return ids
}
