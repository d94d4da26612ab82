package main

import (
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
)

func needCapture(t *testing.T) {
	if os.Getuid() != 0 {
		bt.Skip(t, "capturing needs root")
	}
}

// tcpdump captures a port until stop is called, which returns the file.
func tcpdump(t *testing.T, port int) (stop func() string) {
	needCapture(t)
	path := filepath.Join(t.TempDir(), "site.pcap")
	out, err := os.Create(path)
	require.NoError(t, err)
	defer out.Close()
	cmd := exec.CommandContext(t.Context(), bt.Need(t, "tcpdump"), "-i", "lo", "-p", "-B", "65536", "-U", "-w", "-", "tcp port "+strconv.Itoa(port))
	cmd.Stdout = out
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	_, err = stderr.Read(make([]byte, 200)) // "listening on lo"
	require.NoError(t, err)
	return func() string {
		// A marker shows that everything before it has been written.
		marker, err := net.Dial("tcp", bt.Loopback(port))
		require.NoError(t, err)
		_, _ = marker.Write([]byte("\x00end of capture"))
		bt.Until(t, "tcpdump", func() bool { data, _ := os.ReadFile(path); return strings.Contains(string(data), "end of capture") })
		_ = marker.Close()
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait()
		return path
	}
}

// oldSite is a stock broker on which everyone has already subscribed.
type oldSite struct {
	*bt.Mosquitto
	gateway     *bt.Client
	subscribers []*bt.Client
}

func startOldSite(t *testing.T, settings ...string) *oldSite {
	s := &oldSite{Mosquitto: bt.StartMosquitto(t, settings...)}
	for i, sub := range [][2]string{
		{"laptop", "site/#"}, {"historian-1", "site/+/telemetry/#"}, {"hmi-1", "site/a/state"},
		{"worker-1", "$share/g/jobs/queue/#"}, {"worker-2", "$share/g/jobs/queue/#"},
	} {
		s.subscribers = append(s.subscribers, bt.ConnectAs(t, s.Address, bt.Login{ID: sub[0], V311: i%2 == 0}).Subscribe(sub[1], byte(i%2)))
	}
	s.gateway = bt.Connect(t, s.Address, "gw-1")
	return s
}

// play publishes 240 messages under site/.
func (s *oldSite) play(t *testing.T) {
	for range 20 {
		for i := range 4 {
			for _, format := range []string{"site/%c/telemetry/t%d", "site/%c/telemetry/u%d", "jobs/queue/%c%d"} {
				s.gateway.Publish(fmt.Sprintf(format, 'a'+i%2, i), 1, []byte(`{"secret":"hunter2"}`))
			}
			s.gateway.Publish(fmt.Sprintf("site/%c/state", 'a'+i), 0, []byte("on"))
		}
		s.gateway.Sync()
	}
	bt.Until(t, "the historian", func() bool { n, _, _ := s.subscribers[1].Received(); return n == 160 })
	for _, c := range s.subscribers {
		c.Sync()
	}
}

func requireLaptopOnly(t *testing.T, p *process) {
	o := p.outcome()
	o.Findings = slices.DeleteFunc(o.Findings, func(f model.Finding) bool { // a second audit may have come and gone
		return f.Severity == model.Info && strings.HasPrefix(f.Client, model.IDPrefix)
	})
	require.Equal(t, []string{"warning broad-filter laptop site/#"}, o.findings("broad-filter", "historian-qos0", "suback-rejected"))
	require.ElementsMatch(t, []string{
		"laptop site/# 0", "historian-1 site/+/telemetry/# 1", "hmi-1 site/a/state ?", "worker-1 $share/?/jobs/queue/# 1", "worker-2 $share/?/jobs/queue/# 0",
	}, o.held())
	require.True(t, o.Subscriptions[slices.IndexFunc(o.Subscriptions, func(s model.Subscription) bool { return !s.Self })].Inferred)
	require.Equal(t, new(uint64(240)), o.Client("laptop").Received)
	require.EqualValues(t, 320, o.Totals.Messages)
	require.NotContains(t, p.stdout.String(), "hunter2")
}

func TestCaptureNamesTheLaptopOnAStockBroker(t *testing.T) {
	t.Parallel()
	s := startOldSite(t)
	stop := tcpdump(t, s.Port)
	s.play(t)
	file := stop()
	requireLaptopOnly(t, startAudit(t, "--pcap", file, "--log", s.Log))

	data, err := os.ReadFile(file)
	require.NoError(t, err)
	piped := command(t, "audit", "--pcap", "-", "--format", "json")
	piped.cmd.Stdin = strings.NewReader(string(data))
	require.NoError(t, piped.cmd.Start())
	require.Equal(t, []string{"warning broad-filter " + s.subscribers[0].Address() + " site/#"}, piped.outcome().findings("broad-filter"))
}

func TestCaptureFollowsClientsThatLeaveOrReconnect(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t)
	stored := bt.ConnectAs(t, m.Address, bt.Login{ID: "stored", V311: true, Persistent: true}).Subscribe("site/#", 0)
	flapping, gw := bt.Connect(t, m.Address, "flapping").Subscribe("site/1", 0), bt.Connect(t, m.Address, "gw")
	stop := tcpdump(t, m.Port)
	play := func(readers ...*bt.Client) {
		for i := range 40 {
			gw.Publish(fmt.Sprint("site/", i%4), 0, []byte("21.5"))
		}
		for _, c := range append([]*bt.Client{gw}, readers...) {
			c.Sync()
		}
	}
	play(stored, flapping)
	stored.Close()
	flapping.Close()
	play(bt.Connect(t, m.Address, "flapping").Subscribe("site/1", 0))
	o := startAudit(t, "--pcap", stop(), "--log", m.Log).outcome()
	require.ElementsMatch(t, []string{"stored site/# ?", "flapping site/1 0"}, o.held())
	require.Equal(t, new(uint64(20)), o.Client("flapping").Received)
}

func TestSniffGivesTheSame(t *testing.T) {
	t.Parallel()
	needCapture(t)
	s := startOldSite(t)
	alone := startAudit(t, "--sniff", "lo", "--log", s.Log, "--for", "5s")
	bt.Until(t, "the packet socket", func() bool {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/packet", alone.cmd.Process.Pid))
		links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", alone.cmd.Process.Pid))
		return slices.ContainsFunc(links, func(link string) bool {
			target, _ := os.Readlink(link)
			return strings.HasPrefix(target, "socket:") && strings.Contains(string(status), strings.Trim(target, "socket:[]"))
		})
	})
	probing := startAudit(t, s.Address, "--sniff", "lo", "--log", s.Log, "--for", "4s")
	s.AwaitLog(t, "as mqttaudit", 2)
	counts := bt.Connect(t, s.Address, "counts").Subscribe("$SYS/broker/uptime", 0x20)
	bt.Until(t, "the probe to settle", func() bool { n, _, _ := counts.Received(); return n > 0 })
	counts.Close()
	s.play(t)
	requireLaptopOnly(t, alone)
	requireLaptopOnly(t, probing)
}

func TestTLSConnectionIsFlaggedByItsSize(t *testing.T) {
	t.Parallel()
	ca, port := bt.NewCA(t), bt.FreePort(t)
	cert := ca.Issue(t, "127.0.0.1", time.Hour)
	m := bt.StartMosquitto(t, "set_tcp_nodelay true", fmt.Sprintf("listener %d 127.0.0.1\ncertfile %s\nkeyfile %s", port, cert.File, cert.KeyFile))
	connect := func(id string) *bt.Client {
		return bt.ConnectAs(t, bt.Loopback(port), bt.Login{ID: id, TLS: &tls.Config{InsecureSkipVerify: true}})
	}
	laptop, hmi, gateway := connect("laptop").Subscribe("site/#", 0), connect("hmi-1").Subscribe("site/0", 0), connect("gw-1")
	stop := tcpdump(t, port)
	for i := range 300 {
		gateway.Publish(fmt.Sprint("site/", i%10), 0, make([]byte, 280))
		gateway.Sync()
	}
	laptop.Sync()
	hmi.Sync()
	o := startAudit(t, "--pcap", stop(), "--log", m.Log).outcome()
	require.Equal(t, []string{"warning broad-filter laptop "}, o.findings())
	require.True(t, o.Client("hmi-1").Wire.Encrypted)
}

func TestNoBackpressure(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, "max_inflight_messages 0")
	stop := tcpdump(t, m.Port)
	open := bt.ConnectAs(t, m.Address, bt.Login{ID: "open", Stalled: true}).Subscribe("site/a", 1)
	bounded := bt.ConnectAs(t, m.Address, bt.Login{ID: "bounded", Stalled: true, ReceiveMaximum: 32}).Subscribe("site/a", 1)
	gw := bt.Connect(t, m.Address, "gw")
	for range 900 {
		gw.Publish("site/a", 1, nil)
	}
	gw.Sync()
	open.Sync()
	bounded.Sync()
	o := startAudit(t, "--pcap", stop(), "--log", m.Log).outcome()
	require.Equal(t, []string{"warning no-backpressure open "}, o.findings())
	require.Equal(t, 32, o.Client("bounded").Wire.MaxUnacked)
}

func TestWireBytesMatchACapture(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, bt.LogSubscribes)
	p := start(t, "size", m.Address, "site/#", "--format", "json", "--for", "3s")
	m.AwaitLog(t, " 1 site/#", 1)
	subscriber, gw := bt.Connect(t, m.Address, "subscriber").Subscribe("site/#", 1), bt.Connect(t, m.Address, "gw")
	port, err := strconv.Atoi(strings.TrimPrefix(subscriber.Address(), "127.0.0.1:"))
	require.NoError(t, err)
	stop := tcpdump(t, m.Port)
	for i := range 600 {
		gw.Publish(fmt.Sprint("site/", i%20), byte(i%2), make([]byte, i%200))
	}
	wire := *sized(p).Filters[0].WireBytes

	f, err := os.Open(stop())
	require.NoError(t, err)
	defer f.Close()
	file, err := pcapgo.NewReader(f)
	require.NoError(t, err)
	captured, seen := 0, map[[2]uint32]bool{}
	for packet := range gopacket.NewPacketSource(file, file.LinkType()).Packets() {
		tcp := packet.Layer(layers.LayerTypeTCP).(*layers.TCP)
		if id := [2]uint32{uint32(tcp.SrcPort), tcp.Seq}; (int(tcp.SrcPort) == port || int(tcp.DstPort) == port) && len(tcp.Payload) > 0 && !seen[id] {
			captured, seen[id] = captured+len(tcp.Payload), true
		}
	}
	require.InEpsilon(t, captured, wire, 0.01)
}
