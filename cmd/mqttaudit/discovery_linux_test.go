package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/demo"
	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
)

var plantClients = []string{"gw-1", "gw-2", "historian-1", "hmi-1", "laptop"}

// isolated runs a test in parallel, in namespaces of its own.
func isolated(t *testing.T) bool {
	t.Parallel()
	return bt.Isolated(t)
}

func TestDiscoveryOnDebian(t *testing.T) {
	for name, wrapper := range map[string][]string{
		"as root":             nil,
		"outside a container": outsideContainer(),
		"as the systemd unit": asNobody("--inh-caps", "+dac_read_search", "--ambient-caps", "+dac_read_search"),
	} {
		t.Run(name, func(t *testing.T) {
			if !isolated(t) {
				return
			}
			startDebianSite(t, "allow_anonymous true").connectPlant()
			p := discoverAs(t, wrapper, "--for", "10s")
			o := p.outcome()
			require.ElementsMatch(t, plantClients, o.others(), &p.stderr)
			require.Equal(t, "mqtts://"+debianAddress, o.Broker.URL)
			o.requireLaptopFound(t)
			o.requireOnlyAccused(t, "laptop")
			require.Contains(t, p.stderr.String(), debianLog+" (+1 rotated)")
			require.NotContains(t, p.stderr.String(), "sudo")
		})
	}
}

func TestDiscoveryWithoutALogin(t *testing.T) {
	if !isolated(t) {
		return
	}
	startDebianSite(t).connectPlant()
	p := discoverAs(t, nil)
	o := p.outcome()
	require.ElementsMatch(t, plantClients, o.others())
	require.Contains(t, p.stderr.String(), "-u NAME")
	require.Empty(t, discoverAs(t, nil).outcome().Denials, "the first run left a refusal in the log")
	require.NotZero(t, o.code)

	require.Equal(t, 2, discoverAs(t, nil, "mqtts://"+debianAddress).wait(), "a URL that was typed")
	require.Equal(t, 2, discoverAs(t, nil, "-u", "plant").wait(), "a login that was typed")
	o = discoverAs(t, nil, "-u", "plant", "--password-file", bt.WriteFile(t, "password", "secret"), "--for", "1s").outcome()
	require.NotEmpty(t, o.Topics)
}

func TestWithNoLoginAndNoLogTheLaptopIsNamedByItsAddress(t *testing.T) {
	if !isolated(t) {
		return
	}
	laptop := startDebianSite(t).connectPlant()
	discoverAs(t, asNobody(), "--for", "12s").outcome().requireOnlyAccused(t, laptop.Address())
}

func (o outcome) requireOnlyAccused(t *testing.T, client string) {
	t.Helper()
	require.NotEmpty(t, o.Findings)
	for _, f := range o.Findings {
		require.Equal(t, client, f.Client, f.Message)
	}
}

func TestAContainersLogIsFollowedThroughRotation(t *testing.T) {
	if !isolated(t) {
		return
	}
	s := startDebianSite(t, "allow_anonymous true")
	p := discoverAs(t, outsideContainer(), "--for", "10m")
	bt.Until(t, "the auditor", func() bool { return strings.Count(readFile(t, debianLog), " as "+model.IDPrefix) > 1 })
	s.connect(bt.Login{ID: "before"})
	s.rotate()
	s.connect(bt.Login{ID: "after"})
	require.ElementsMatch(t, []string{"before", "after"}, p.interrupt().outcome().others())
}

func TestTheConfigurationCanBeNamed(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t)
	config, acl := filepath.Join(m.Dir, "mosquitto.conf"), bt.WriteFile(t, "acl", "topic read #\n")
	o := startAudit(t, m.Address, "--for", "1s", "--broker-config", config, "--acl", acl).outcome()
	require.Equal(t, config, o.Broker.Config.File)
	require.Empty(t, o.Broker.Config.ACLFile, "a copy is not the broker's file")
	o.requireGap(t, model.RulesUnproven)
}

func TestDiscoveryWithoutRoot(t *testing.T) {
	if !isolated(t) {
		return
	}
	startDebianSite(t, "allow_anonymous true").connectPlant()
	p := discoverAs(t, asNobody())
	o := p.outcome()
	o.requireGap(t, model.NeedsRoot)
	require.NotEmpty(t, o.Topics)
	require.NotZero(t, o.code)
	require.Contains(t, p.stderr.String(), "only root can read "+debianLog)
}

func TestDiscoveredFilesAreNeverWrittenOver(t *testing.T) {
	if !isolated(t) {
		return
	}
	startDebianSite(t).connectPlant()
	for _, path := range []string{debianLog, debianLog + ".1.gz", debianInclude + "/site.conf", debianInclude + "/acl", debianInclude + "/server.crt"} {
		link := filepath.Join(t.TempDir(), "result.json")
		require.NoError(t, os.Symlink(path, link))
		p := discoverAs(t, nil, "-o", link)
		require.Equal(t, 2, p.wait())
		require.Contains(t, p.stderr.String(), "will not write", path)
	}
}

func TestDiscoveryAmongSeveralBrokers(t *testing.T) {
	if !isolated(t) {
		return
	}
	p := discoverAs(t, nil)
	require.Equal(t, 2, p.wait())
	require.Contains(t, p.stderr.String(), "no Mosquitto or EMQX is running")

	first, second := bt.StartMosquitto(t), bt.StartMosquitto(t)
	bt.Connect(t, first.Address, "on-first")
	bt.Connect(t, second.Address, "on-second")
	p = discoverAs(t, nil)
	require.Equal(t, 2, p.wait())
	require.Contains(t, p.stderr.String(), "mqtt://"+first.Address)
	require.Contains(t, p.stderr.String(), "mqtt://"+second.Address)

	require.Equal(t, []string{"on-second"}, discoverAs(t, nil, fmt.Sprint("localhost:", second.Port), "--for", "1s").outcome().others())
	require.Empty(t, discoverAs(t, nil, second.Address, "--for", "1s", "--no-discover").outcome().others())
}

// startBareMosquitto starts a broker with no configuration, whose standard error is a file.
func startBareMosquitto(t *testing.T, uid uint32) (address, output string) {
	port := bt.FreePort(t)
	stderr, err := os.Create(filepath.Join(t.TempDir(), "output"))
	require.NoError(t, err)
	defer stderr.Close()
	cmd := exec.Command(bt.Need(t, "mosquitto"), "-p", strconv.Itoa(port))
	cmd.Stderr = stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid}}
	bt.Start(t, cmd, port)
	return bt.Loopback(port), stderr.Name()
}

func TestAStrangersProcessIsSentNoLogin(t *testing.T) {
	if !isolated(t) {
		return
	}
	const stranger = 4242
	address, output := startBareMosquitto(t, stranger)
	password := bt.WriteFile(t, "password", "secret")
	p := discoverAs(t, nil, "-u", "auditor", "--password-file", password, "--for", "1s")
	p.outcome()
	require.Contains(t, p.stderr.String(), "is sent no login")
	require.Contains(t, readFile(t, output), " as "+model.IDPrefix)
	require.NotContains(t, readFile(t, output), "u'auditor'")

	discoverAs(t, nil, address, "-u", "auditor", "--password-file", password, "--for", "1s").outcome()
	require.Contains(t, readFile(t, output), "u'auditor'")
}

func TestADiscoveredLogMustBeARegularFile(t *testing.T) {
	if !isolated(t) {
		return
	}
	m := bt.StartMosquitto(t)
	require.NoError(t, os.Remove(m.Log))
	require.NoError(t, syscall.Mkfifo(m.Log, 0o600))
	p := discoverAs(t, nil, "--for", "1s")
	p.outcome().requireGap(t, model.SourceFailed)
	require.Contains(t, p.stderr.String(), "not a regular file")
}

func TestDiscoveryFollowsStandardError(t *testing.T) {
	if !isolated(t) {
		return
	}
	address, _ := startBareMosquitto(t, 0)
	bt.Connect(t, address, "laptop")
	require.Equal(t, []string{"laptop"}, discoverAs(t, nil, "--for", "1s").outcome().others())
}

// startContainer starts a broker with a network of its own, and no log file.
func startContainer(t *testing.T) (pid string) {
	config := bt.WriteFile(t, "mosquitto.conf", "user root\nlistener 1883 127.0.0.1\nallow_anonymous true\n")
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", `ip link set lo up; exec "$0" -c "$1"`, bt.Need(t, "mosquitto"), config)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	cmd.Stderr = io.Discard // a pipe, as under a runtime
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	pid = strconv.Itoa(cmd.Process.Pid)
	bt.Until(t, "the container's listener", func() bool { return strings.Contains(readFile(t, "/proc/"+pid+"/net/tcp"), ":075B") })
	return pid
}

func TestDiscoveryOfADockerContainer(t *testing.T) {
	if !isolated(t) {
		return
	}
	pid, id := startContainer(t), strings.Repeat("ab", 32)
	bt.Do(t, "mount", "--bind", bt.WriteFile(t, "cgroup", "0::/system.slice/docker-"+id+".scope\n"), "/proc/"+pid+"/cgroup")
	bt.Do(t, "mount", "-t", "tmpfs", "none", "/var/lib")
	log := fmt.Sprintf("/var/lib/docker/containers/%s/%s-json.log", id, id)
	require.NoError(t, os.MkdirAll(filepath.Dir(log), 0o700))
	line := `{"log":"1767348000: laptop 0 site/#\n","stream":"stderr","time":"2026-01-02T10:00:00.1Z"}`
	connect := strings.Replace(line, "laptop 0 site/#", "New client connected from 127.0.0.1:4000 as laptop (p2, c0, k60).", 1)
	require.NoError(t, os.WriteFile(log, []byte(connect+"\n"+line+"\n"), 0o600))
	o := discoverAs(t, nil, "--for", "1s").outcome()
	require.Equal(t, "mqtt://127.0.0.1:1883", o.Broker.URL)
	require.Equal(t, []string{"laptop site/# 0"}, o.held())

	bt.StartMosquitto(t)
	p := discoverAs(t, nil)
	require.Equal(t, 2, p.wait())
	require.Contains(t, p.stderr.String(), "nsenter --net --target "+pid)
}

func TestOfAnotherKindOfBrokerOnlyTheSocketsAreUsed(t *testing.T) {
	if !isolated(t) {
		return
	}
	bt.StartMosquitto(t)
	address, err := demo.Start(t.Context(), evidence.NewStore())
	require.NoError(t, err)
	p := discoverAs(t, nil, address, "--for", "1s")
	require.NotEmpty(t, p.outcome().others())
	require.Contains(t, p.stderr.String(), "using its socket counters")
	require.NotContains(t, p.stderr.String(), "Mosquitto")
}

func TestANamedLogBringsItsRotatedFiles(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	s.swapFilter()
	bt.Do(t, "gzip", s.rotate())
	for _, logs := range [][]string{{"--log", s.Log}, {"--log", s.Log + "*", "--log", s.Log}} {
		o := startAudit(t, append(logs, discover, "--policy", s.policy)...).outcome() // evidence alone finds no broker
		o.requireLaptopFound(t)
		require.False(t, o.Coverage.HasGap(model.FileSkipped))
	}
	require.Empty(t, startAudit(t, "--log", s.Log, "--policy", s.policy).outcome().findings("broad-filter"))
}

func TestAnotherBrokerOnTheSamePortIsLeftOut(t *testing.T) {
	if !isolated(t) {
		return
	}
	m := bt.StartMosquitto(t)
	config := bt.WriteFile(t, "other.conf", fmt.Sprintf("user root\nallow_anonymous true\nlistener %d 127.0.0.2\nlistener 1883 127.0.0.1\n", m.Port))
	bt.Start(t, exec.Command(bt.Need(t, "mosquitto"), "-c", config), 1883)
	bt.Connect(t, m.Address, "here")
	bt.Connect(t, fmt.Sprint("127.0.0.2:", m.Port), "elsewhere")
	o := discoverAs(t, nil, m.Address, "--for", "6s").outcome()
	require.Equal(t, []string{"here"}, o.others())
	require.False(t, o.Coverage.HasGap(model.UnknownConnection))
}

func TestNoCommandTakesTheLastSlot(t *testing.T) {
	if !isolated(t) {
		return
	}
	m := bt.StartMosquitto(t, "max_connections 2")
	bt.Connect(t, m.Address, "hmi")
	discoverAs(t, nil, "--for", "1s").outcome().requireGap(t, model.NoSlot)
	why := start(t, "why", discover, "site/#", "--for", "1s")
	require.Equal(t, 2, why.wait())
	require.Contains(t, why.stderr.String(), "max_connections")
	require.NotContains(t, readFile(t, m.Log), model.IDPrefix)
}
