//go:build linux

package main

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"mqttaudit/internal/wire"
)

func longRows() []row {
	return []row{
		{"Long: 1,000,000 topics for 16 minutes", func(b *bench) (string, error) {
			const messages = 200_000 * 16 * 60
			address, stop, err := b.firehose("-topics", "1000000", "-n", strconv.Itoa(messages), "-rate", "200000")
			if err != nil {
				return "", err
			}
			defer stop()
			u, err := measure(b.audit(address, "--for", "16m5s"))
			if err == nil {
				err = b.checkTotals(messages, 1_000_000)
			}
			return fmt.Sprintf("%.0f MiB at the peak, and %.1f%% of a core at 200,000 messages a second", u.mib, 100*u.cpu.Seconds()/u.wall.Seconds()), err
		}},
		{"Long: `serve` under churn for 50 minutes", soak},
	}
}

// soak has 200 new clients a second each subscribe to a new filter, publish to a new topic and leave.
func soak(b *bench) (string, error) {
	m, err := b.mosquitto()
	if err != nil {
		return "", err
	}
	defer m.stop()
	t, err := b.terminal("serve", "127.0.0.1:"+m.plain, "-t", "site/#", "--log", m.log, "--history", b.path("soak.db"))
	if err != nil {
		return "", err
	}
	defer t.close()
	var sizes []string
	pace := time.Tick(5 * time.Millisecond)
	reading := time.Tick(5 * time.Minute)
	for i := 0; len(sizes) < 10; i++ {
		select {
		case <-reading:
			sizes = append(sizes, fmt.Sprintf("%.0f", memory(t.pid, "VmRSS")))
		case <-pace:
			if err := visit(m.plain, fmt.Sprintf("%08d", i)); err != nil {
				return "", err
			}
		}
	}
	_, err = cpu(t.pid)
	return strings.Join(sizes, ", ") + " MiB, read every 5 minutes", err
}

func visit(port, id string) error {
	conn, err := net.Dial("tcp", "127.0.0.1:"+port)
	if err != nil {
		return err
	}
	defer conn.Close()
	packets := wire.Append(nil, 0x10, []byte("\x00\x04MQTT\x04\x02\x00\x00\x00\x08"+id))
	packets = wire.Append(packets, 0x82, []byte("\x00\x01\x00\x10reply/"+id+"/#\x00"))
	packets = wire.Append(packets, 0x30, []byte("\x00\x0dsite/"+id))
	_, err = conn.Write(wire.Append(packets, 0xE0))
	for buf := make([]byte, 64); err == nil; { // the broker closes first, so no port lingers here
		if _, ended := conn.Read(buf); ended != nil {
			break
		}
	}
	return err
}
