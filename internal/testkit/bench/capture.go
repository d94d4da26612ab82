//go:build linux

package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"mqttaudit/internal/wire"
)

const capturedMessages = 500_000

func captureRows() []row { return []row{{"Capture of 500,000 messages", compareCapture}} }

func compareCapture(b *bench) (string, error) {
	file := b.path("bench.pcap")
	audit := func(messages int) (usage, error) {
		if err := writeCapture(file, messages, plantTopic); err != nil {
			return usage{}, err
		}
		u, err := measure(exec.Command(b.path("mqttaudit"), "audit", "--pcap", file, "-o", b.path("result.json")))
		return u, errors.Join(err, b.checkTotals(messages/2, 2400))
	}
	large, err := audit(10 * capturedMessages)
	if err != nil {
		return "", err
	}
	own, err := audit(capturedMessages)
	if err != nil {
		return "", err
	}
	var topics bytes.Buffer
	tshark := exec.Command("tshark", "-r", file, "-T", "fields", "-e", "mqtt.topic")
	tshark.Stdout = &topics
	peer, err := measure(tshark)
	if n := bytes.Count(topics.Bytes(), []byte("site/")); err == nil && n != capturedMessages {
		err = fmt.Errorf("tshark read %d messages", n)
	}
	return fmt.Sprintf("%.2f s and %.0f MiB, and %.0f MiB at ten times the size; `tshark` %.1f s; **%.0f times faster**",
		own.wall.Seconds(), own.mib, large.mib, peer.wall.Seconds(), peer.wall.Seconds()/own.wall.Seconds()), err
}

// writeCapture records a publisher and a subscriber that connected earlier, with
// half of the messages each, five to a segment.
func writeCapture(path string, messages int, topic func(i int) string) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	defer f.Close()
	out := bufio.NewWriter(f)
	w := pcapgo.NewWriter(out)
	err = w.WriteFileHeader(65535, layers.LinkTypeEthernet)
	began := time.Now().Add(-30 * time.Minute)
	buf := gopacket.NewSerializeBuffer()
	payload := bytes.Repeat([]byte("7"), 280)
	seq := uint32(0)
	for n := 0; n < messages/2 && err == nil; n += 5 {
		var data []byte
		for i := n; i < n+5; i++ {
			name := []byte(topic(i))
			data = wire.Append(data, 0x30, binary.BigEndian.AppendUint16(nil, uint16(len(name))), name, payload)
		}
		for _, ports := range [][2]layers.TCPPort{{40001, 1883}, {1883, 40002}} {
			err = errors.Join(err, gopacket.SerializeLayers(buf, gopacket.SerializeOptions{FixLengths: true},
				&layers.Ethernet{SrcMAC: make([]byte, 6), DstMAC: make([]byte, 6), EthernetType: layers.EthernetTypeIPv4},
				&layers.IPv4{Version: 4, TTL: 64, Protocol: layers.IPProtocolTCP, SrcIP: net.IP{127, 0, 0, 1}, DstIP: net.IP{127, 0, 0, 1}},
				&layers.TCP{SrcPort: ports[0], DstPort: ports[1], Seq: seq, ACK: true, Window: 65535}, gopacket.Payload(data)))
			at := began.Add(time.Duration(n) * time.Second / 2400)
			size := len(buf.Bytes())
			err = errors.Join(err, w.WritePacket(gopacket.CaptureInfo{Timestamp: at, CaptureLength: size, Length: size}, buf.Bytes()))
		}
		seq += uint32(len(data))
	}
	return errors.Join(err, out.Flush())
}
