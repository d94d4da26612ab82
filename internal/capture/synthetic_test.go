package capture

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"mqttaudit/internal/model"
	_ "mqttaudit/internal/testkit/seeded"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/wire"
)

// recorder writes connections that were open before the capture. Clients are
// known by their ports, which are lower than the broker's.
type recorder struct {
	t       testing.TB
	path    string
	out     *bufio.Writer
	pcap    *pcapgo.Writer
	now     time.Time
	seq     map[[2]int]uint32
	snapLen int
	vlan    bool
}

const brokerPort = 50000

func newRecorder(t testing.TB) *recorder {
	f, err := os.Create(filepath.Join(t.TempDir(), "test.pcap"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = f.Close() })
	r := &recorder{t: t, path: f.Name(), out: bufio.NewWriter(f), now: time.Unix(1e9, 0), seq: map[[2]int]uint32{}, snapLen: 1 << 16}
	r.pcap = pcapgo.NewWriter(r.out)
	require.NoError(t, r.pcap.WriteFileHeader(1<<16, layers.LinkTypeEthernet))
	return r
}

func (r *recorder) send(from, to int, data []byte) {
	seq := r.lose(from, to, data)
	stack := []gopacket.SerializableLayer{
		&layers.Ethernet{SrcMAC: make([]byte, 6), DstMAC: make([]byte, 6), EthernetType: layers.EthernetTypeIPv4},
		&layers.IPv4{Version: 4, Protocol: layers.IPProtocolTCP, SrcIP: net.IP{127, 0, 0, 1}, DstIP: net.IP{127, 0, 0, 1}},
		&layers.TCP{SrcPort: layers.TCPPort(from), DstPort: layers.TCPPort(to), Seq: seq, ACK: true}, gopacket.Payload(data),
	}
	if r.vlan {
		stack[0].(*layers.Ethernet).EthernetType = layers.EthernetTypeDot1Q
		stack = slices.Insert(stack, 1, gopacket.SerializableLayer(&layers.Dot1Q{VLANIdentifier: 7, Type: layers.EthernetTypeIPv4}))
	}
	buf := gopacket.NewSerializeBuffer()
	require.NoError(r.t, gopacket.SerializeLayers(buf, gopacket.SerializeOptions{FixLengths: true}, stack...))
	frame := buf.Bytes()[:min(len(buf.Bytes()), r.snapLen)]
	r.now = r.now.Add(time.Millisecond)
	require.NoError(r.t, r.pcap.WritePacket(gopacket.CaptureInfo{Timestamp: r.now, CaptureLength: len(frame), Length: len(buf.Bytes())}, frame))
}

// lose moves a connection on without recording the segment.
func (r *recorder) lose(from, to int, data []byte) uint32 {
	seq := r.seq[[2]int{from, to}]
	r.seq[[2]int{from, to}] += uint32(len(data))
	return seq - 2000 // so that it wraps
}

func (r *recorder) result() *model.Snapshot {
	require.NoError(r.t, r.out.Flush())
	s, err := analyse(r.t, r.path)
	require.NoError(r.t, err)
	return s
}

func publish(name string, payload []byte) []byte {
	return wire.Append(nil, 0x30, binary.BigEndian.AppendUint16(nil, uint16(len(name))), []byte(name), payload)
}

var reading = []byte(`{"value":21.5}`)

func siteTopics() (names []string) {
	for i := range 12 {
		names = append(names, fmt.Sprintf("site/%c/%s/t%d", 'a'+i/2%2, []string{"telemetry", "state"}[i/8], i))
	}
	return append(names, "office/door", "office/light")
}

// play publishes each topic some times from port 1000, and delivers where route says.
func (r *recorder) play(names []string, rounds int, route func(n int, name string) []int) {
	for n := range rounds * len(names) {
		name := names[n%len(names)]
		r.send(1000, brokerPort, publish(name, reading))
		for _, port := range route(n, name) {
			r.send(brokerPort, port, publish(name, reading))
		}
	}
}

func byFilter(filters map[int]string) func(int, string) []int {
	return func(_ int, name string) (ports []int) {
		for port, filter := range filters {
			if topic.Match(filter, name) {
				ports = append(ports, port)
			}
		}
		return ports
	}
}

func TestInfersFilters(t *testing.T) {
	r := newRecorder(t)
	r.vlan = true
	r.play(siteTopics(), 10, byFilter(map[int]string{1: "site/#", 2: "site/+/telemetry/#", 3: "office/door"}))
	r.send(1000, brokerPort, publish("site/late", reading)) // the capture ends before it is delivered
	s := r.result()
	require.ElementsMatch(t, []string{"127.0.0.1:1 site/# ?", "127.0.0.1:2 site/+/telemetry/# ?", "127.0.0.1:3 office/door ?"}, held(s))
	require.Equal(t, "high", s.Subscriptions[0].Confidence)
	require.Equal(t, new(uint64(120)), s.Client("127.0.0.1:1").Received)
	require.EqualValues(t, 141, s.Totals.Messages)
	require.Empty(t, s.Coverage.Gaps)
}

func TestInfersShareGroups(t *testing.T) {
	for _, members := range []int{2, 3, 5} { // with 2 and 3, each always gets the same topics
		r, turn := newRecorder(t), 0
		r.play(siteTopics(), 20, func(_ int, name string) []int {
			if !topic.Match("site/#", name) {
				return nil
			}
			turn++
			return []int{1 + turn%members}
		})
		s := r.result()
		require.Len(t, s.Subscriptions, members, held(s))
		for _, sub := range s.Subscriptions {
			require.Equal(t, "$share/?/site/#", sub.Filter)
		}
	}
}

func TestNotFooledByPayloads(t *testing.T) {
	fake := bytes.Repeat(publish("fake/topic", reading), 20)
	packet := publish("real/topic", append(fake, "end"...))
	rapid.Check(t, func(rt *rapid.T) {
		r := newRecorder(t)
		cut := rapid.IntRange(1, len(packet)-1).Draw(rt, "start")
		r.send(1000, 1883, append(slices.Clone(packet[cut:]), packet...))
		for range 5 {
			r.send(1000, 1883, packet)
		}
		require.Equal(rt, map[string]int{"real/topic": 6}, topics(r.result()))
	})
}

func TestSegmentsThatIgnorePacketBoundaries(t *testing.T) {
	r := newRecorder(t)
	for part := range slices.Chunk(bytes.Repeat(publish("a/b", make([]byte, 280)), 1000)[100:], 1448) {
		r.send(1000, 1883, part)
	}
	require.Equal(t, map[string]int{"a/b": 999}, topics(r.result()))
}

func TestLossesAreGaps(t *testing.T) {
	packet := publish("a/b", bytes.Repeat(reading, 20))
	r := newRecorder(t)
	for i := range 3000 {
		if i == 500 {
			r.lose(1000, 1883, packet)
		}
		r.send(1000, 1883, packet)
	}
	s := r.result()
	require.EqualValues(t, 3000, s.Totals.Messages)
	require.Equal(t, "1 lost segment", s.Coverage.Gaps[0].Detail)

	r = newRecorder(t)
	r.snapLen = 96
	for range 100 {
		r.send(1000, 1883, packet)
	}
	s = r.result()
	require.EqualValues(t, 100*280, s.Totals.PayloadBytes)
	require.Contains(t, s.Coverage.Gaps[0].Detail, "snap length")
}

func TestWebSocketOlderThanTheCapture(t *testing.T) {
	r := newRecorder(t)
	for _, name := range siteTopics() {
		r.send(1000, 1883, publish(name, reading))
		r.send(8083, 40000, append([]byte{0x82, byte(len(publish(name, reading)))}, publish(name, reading)...))
	}
	require.Equal(t, []string{"127.0.0.1:40000 # ?"}, held(r.result()))
}

func TestEncryptedConnectionsAreWeighed(t *testing.T) {
	record := append([]byte{0x17, 3, 3, 0, 100}, make([]byte, 100)...)
	r := newRecorder(t)
	for i := range 100 {
		r.send(1000, 8883, record)
		r.send(8883, 1, record)
		r.send(443, 3, record)
		if i%4 == 0 {
			r.send(8883, 2, record)
		}
	}
	s := r.result()
	require.Len(t, s.Clients, 3)
	require.Equal(t, 1.0, *s.Client("127.0.0.1:1").Wire.ShareOfSite)
	require.Equal(t, 0.25, *s.Client("127.0.0.1:2").Wire.ShareOfSite)
	require.Nil(t, s.Client("127.0.0.1:1").Received)
}

func TestOtherProtocolsAreNotMQTT(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		r := newRecorder(t)
		r.send(5000, 80, []byte("GET / HTTP/1.1\r\n\r\n"))
		r.send(80, 5000, []byte("HTTP/1.1 200 OK\r\n\r\n0123456789 <html>"))
		for i := range 50 { // Modbus
			r.send(5001, 502, []byte{rapid.Byte().Draw(rt, "transaction"), byte(i), 0, 0, 0, 6, 1, 3, 0, 0, 0, 10})
		}
		require.Empty(rt, r.result().Clients)
	})
}

func FuzzStream(f *testing.F) {
	f.Add([]byte("\x10\x0d\x00\x04MQTT\x04\x02\x00\x3c\x00\x01a\x82\x06\x00\x01\x00\x01#\x00"), []byte("\x20\x02\x00\x00\x90\x03\x00\x01\x80"), uint8(9))
	f.Add(publish("a/b", reading), []byte("\x82\x07\x30\x05\x00\x01a{}"), uint8(200))
	f.Add([]byte("GET / HTTP/1.1\r\n\r\n\x82\x82abcd\xa1b"), []byte("\x17\x03\x03\x00\x01x"), uint8(20))
	f.Fuzz(func(t *testing.T, up, down []byte, size uint8) {
		r := newRecorder(t)
		for n := int(size) + 1; len(up)+len(down) > 0; up, down = up[min(n, len(up)):], down[min(n, len(down)):] {
			r.send(1000, 1883, up[:min(n, len(up))])
			r.send(1883, 1000, down[:min(n, len(down))])
		}
		s := r.result()
		for _, sub := range s.Subscriptions {
			require.NotNil(t, s.Client(sub.Client))
		}
	})
}

func FuzzFile(f *testing.F) {
	for _, name := range []string{"split-header.pcap", "denied-suback.pcapng", "mid-connection.pcap", "websocket.pcap"} {
		data, err := os.ReadFile("testdata/" + name)
		require.NoError(f, err)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		path := filepath.Join(t.TempDir(), "fuzz.pcap")
		require.NoError(t, os.WriteFile(path, data, 0o600))
		s, _ := analyse(t, path)
		require.GreaterOrEqual(t, s.Totals.WireBytes, s.Totals.PayloadBytes)
	})
}

func TestClockThatJumpsBack(t *testing.T) {
	r := newRecorder(t)
	for i := range 4000 {
		if i == 2000 {
			r.now = r.now.Add(-time.Hour)
		}
		r.send(1000, 1883, publish("a/b", reading))
	}
	s := r.result()
	require.EqualValues(t, 4000, s.Totals.Messages)
	require.InDelta(t, 1000, s.Totals.Rate, 1)
}

func TestOneCaptureGivesOneResult(t *testing.T) {
	for name, withHoles := range map[string]bool{"held for a boundary": false, "behind lost segments": true} {
		t.Run(name, func(t *testing.T) {
			r := newRecorder(t)
			// All publish a topic that none is sent. That narrows the filters of all but its last publisher.
			for round := range 3 {
				for port := 1; port <= 4; port++ {
					if withHoles && round == 1 {
						r.now = r.now.Add(holdAtMost)
						r.lose(port, brokerPort, publish("lost", reading))
					}
				}
				for port := 1; port <= 4; port++ {
					for i, name := range siteTopics()[:12] {
						r.send(port, brokerPort, publish(name, reading))
						if i > 0 {
							r.send(brokerPort, port, publish(name, reading))
						}
					}
				}
			}
			want := r.result().Subscriptions
			require.NotEmpty(t, want)
			for range 20 {
				require.Equal(t, want, r.result().Subscriptions)
			}
		})
	}
}
