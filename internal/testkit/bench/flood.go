//go:build linux

package main

import (
	"bufio"
	"cmp"
	"crypto/sha1"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"mqttaudit/internal/wire"
)

const (
	floodMessages  = 600_000
	framedMessages = 3_000_000
)

func floodRows() []row {
	return []row{
		{"Mosquitto, flooded", func(b *bench) (string, error) { return compareFlood(b, false) }},
		{"Mosquitto, flooded, over TLS", func(b *bench) (string, error) { return compareFlood(b, true) }},
		{"Firehose over WebSocket, a frame for each message", compareWebSocket},
	}
}

func (b *bench) audit(url string, flags ...string) *exec.Cmd {
	return exec.Command(b.path("mqttaudit"), append([]string{"audit", url, "-t", "site/#", "--for", "1h", "-o", b.path("result.json")}, flags...)...)
}

// subscribe runs a subscriber while feed sends it messages. The auditor is
// then interrupted, and its counts checked; a peer exits when it has them all.
func (b *bench) subscribe(cmd *exec.Cmd, messages int, feed func() error) (cost, error) {
	began := time.Now()
	if err := start(cmd); err != nil {
		return cost{}, err
	}
	err := feed()
	own := cmd.Path == b.path("mqttaudit")
	if own {
		_ = cmd.Process.Signal(os.Interrupt)
	}
	defer time.AfterFunc(30*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
	u, ended := finish(cmd, began)
	err = errors.Join(err, ended)
	if own && err == nil {
		err = b.checkTotals(messages, 2400)
	}
	return cost{u.cpu.Seconds() * 1e6 / float64(messages), u.mib}, err
}

func compareFlood(b *bench, secure bool) (string, error) {
	flooded := func(subscriber func(port string, flags ...string) *exec.Cmd) func() (cost, error) {
		return func() (cost, error) {
			m, err := b.mosquitto()
			if err != nil {
				return cost{}, err
			}
			defer m.stop()
			cmd := subscriber(m.plain)
			if secure {
				cmd = subscriber(m.secure, "--cafile", m.cert)
			}
			return b.subscribe(cmd, floodMessages, func() error { return cmp.Or(m.awaitSubscriber(), flood(m.plain)) })
		}
	}
	return compare(flooded(func(port string, flags ...string) *exec.Cmd {
		address := "127.0.0.1:" + port
		if secure {
			address = "mqtts://" + address
		}
		return b.audit(address, flags...)
	}), mosquittoSub, flooded(func(port string, flags ...string) *exec.Cmd {
		flags = append(flags, "-h", "127.0.0.1", "-p", port, "-t", "site/#", "--quiet", "-F", "%t", "-C", strconv.Itoa(floodMessages))
		return exec.Command("mosquitto_sub", flags...)
	}))
}

// plantTopic is one of 2,400 names of 60 characters.
func plantTopic(i int) string {
	return fmt.Sprintf("site/a/line/pack%02d/telemetry/unit00000/temperature_sensor_%02d", i/60%40, i%60)
}

// flood publishes at QoS 1 as fast as the broker acknowledges.
func flood(port string) error {
	conn, err := net.Dial("tcp", "127.0.0.1:"+port)
	if err != nil {
		return err
	}
	defer conn.Close()
	go func() {
		out := bufio.NewWriter(conn)
		payload := make([]byte, 280)
		packet := wire.Append(nil, 0x10, []byte("\x00\x04MQTT\x04\x02\x00\x00\x00\x02gw"))
		for i := 0; i <= floodMessages; i++ {
			_, _ = out.Write(packet) // a failure shows as missing acknowledgements
			packet = wire.Append(packet[:0], 0x32, []byte{0, 60}, []byte(plantTopic(i)), binary.BigEndian.AppendUint16(nil, uint16(i%65535+1)), payload)
		}
		_ = out.Flush()
	}()
	_ = conn.SetDeadline(time.Now().Add(5 * time.Minute))
	_, err = io.CopyN(io.Discard, conn, 4+4*floodMessages) // the CONNACK and the PUBACKs
	return err
}

func compareWebSocket(b *bench) (string, error) {
	framed := func(subscriber func(url string) *exec.Cmd) func() (cost, error) {
		return func() (cost, error) {
			address, stop, err := b.firehose("-n", strconv.Itoa(framedMessages))
			if err != nil {
				return cost{}, err
			}
			defer stop()
			sent := make(chan bool, 1)
			proxy := httptest.NewServer(framer{address, sent})
			defer proxy.Close()
			return b.subscribe(subscriber(strings.Replace(proxy.URL, "http", "ws", 1)), framedMessages, func() error {
				return until("the stream", func() bool { return len(sent) > 0 })
			})
		}
	}
	return compare(framed(func(url string) *exec.Cmd { return b.audit(url) }), "paho.golang",
		framed(func(url string) *exec.Cmd { return exec.Command(b.path("pahosub"), url, strconv.Itoa(framedMessages)) }))
}

// framer puts a broker behind a WebSocket. It writes its own frames, because a
// library would make a system call for each and be slower than the subscribers.
type framer struct {
	broker string
	sent   chan bool
}

func (f framer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	broker, err := net.Dial("tcp", f.broker)
	if err != nil {
		return
	}
	defer broker.Close()
	conn, client, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	accept := sha1.Sum([]byte(r.Header.Get("Sec-WebSocket-Key") + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"))
	_, _ = fmt.Fprintf(conn, "HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"+
		"Sec-WebSocket-Protocol: mqtt\r\nSec-WebSocket-Accept: %s\r\n\r\n",
		base64.StdEncoding.EncodeToString(accept[:]))
	go func() { // a subscriber's frames are all short
		defer broker.Close()
		for head := make([]byte, 6); ; {
			_, err := io.ReadFull(client, head)
			data := make([]byte, head[1]&0x7F)
			if _, rest := io.ReadFull(client, data); err != nil || rest != nil {
				return
			}
			for i := range data {
				data[i] ^= head[2+i%4]
			}
			_, _ = broker.Write(data)
		}
	}()

	in := bufio.NewReaderSize(broker, 256<<10)
	out := bufio.NewWriterSize(conn, 256<<10)
	for published := 0; ; {
		head, err := in.Peek(max(2, min(in.Buffered(), 5)))
		length, n := wire.Varint(head[min(1, len(head)):])
		if n == 0 && err == nil {
			head, err = in.Peek(3)
			length, n = wire.Varint(head[min(1, len(head)):])
		}
		packet, rest := in.Peek(1 + n + length)
		if err != nil || rest != nil {
			return
		}
		_, _ = out.Write([]byte{0x82, 126, byte(len(packet) >> 8), byte(len(packet))})
		_, _ = out.Write(packet)
		if wire.Type(packet[0]>>4) == wire.PublishType {
			published++
		}
		last := published == framedMessages && len(f.sent) == 0
		_, _ = in.Discard(len(packet))
		if in.Buffered() == 0 || last {
			_ = out.Flush()
		}
		if last {
			f.sent <- true
		}
	}
}
