//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strconv"

	"mqttaudit/internal/show"
)

// Each program gets enough of the stream to dwarf its start-up.
const (
	ownMessages  = 20_000_000
	peerMessages = 1_000_000
)

// stream is a firehose run.
type stream struct {
	topics, qos int
	protocol    string
}

func firehoseRows() (rows []row) {
	for _, s := range []stream{{2400, 0, "5"}, {2400, 1, "5"}, {2400, 0, "3.1.1"}, {2400, 1, "3.1.1"}, {100_000, 0, "5"}, {1_000_000, 0, "5"}} {
		rows = append(rows, row{fmt.Sprintf("Firehose, %s topics, QoS %d, MQTT %s", show.Count(s.topics), s.qos, s.protocol), s.compare})
	}
	return rows
}

func (s stream) compare(b *bench) (string, error) {
	return compare(func() (cost, error) {
		command := []string{b.path("mqttaudit"), "audit", "127.0.0.1:{port}", "-t", "site/#", "--protocol", s.protocol,
			"--for", "1h", "-o", b.path("result.json")}
		if s.qos == 1 { // on a single MQTT 5 connection it counts at QoS 1, and acknowledges
			command = append(command, "--client-id", "bench")
		}
		c, err := s.feed(b, ownMessages, command...)
		if err != nil {
			return c, err
		}
		return c, b.checkTotals(ownMessages, s.topics)
	}, mosquittoSub, func() (cost, error) {
		// -C makes it exit once it has counted them all, and not before.
		return s.feed(b, peerMessages, "mosquitto_sub", "-h", "127.0.0.1", "-p", "{port}", "-t", "site/#", "-q", strconv.Itoa(s.qos),
			"-V", peerProtocols[s.protocol], "--quiet", "-F", "%t", "-C", strconv.Itoa(peerMessages))
	})
}

const mosquittoSub = "`mosquitto_sub`"

var peerProtocols = map[string]string{"5": "mqttv5", "3.1.1": "mqttv311"}

func (s stream) feed(b *bench, messages int, command ...string) (c cost, err error) {
	args := []string{"-n", strconv.Itoa(messages), "-topics", strconv.Itoa(s.topics), "-qos", strconv.Itoa(s.qos)}
	if command[0] == "mosquitto_sub" {
		args = append(args, "-wait")
	}
	out, err := exec.Command(b.path("firehose"), append(append(args, "--"), command...)...).Output()
	if err != nil {
		return c, fmt.Errorf("%s: %w: %s", command[0], err, out)
	}
	return c, json.Unmarshal(out, &c)
}
