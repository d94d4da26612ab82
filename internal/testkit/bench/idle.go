//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"time"
)

func idleRows() (rows []row) {
	for _, command := range []string{"watch", "serve"} {
		rows = append(rows, row{"`" + command + "` at 2,400 messages a second, and idle", func(b *bench) (string, error) {
			busy, err := b.coreShare(command, 2400)
			if err != nil {
				return "", err
			}
			idle, err := b.coreShare(command, 0)
			return fmt.Sprintf("%s; idle, %s", busy, idle), err
		}})
	}
	return append(rows, row{"`serve` beside an idle Mosquitto", besideMosquitto}, row{"`watch` with 1,000,000 topics and 100,000 subscriptions", keyLatency})
}

// Discovery is on, so the first minute has a round of inference, and reads the sockets four times as often.
const (
	earlyFrom, laterFrom = 5 * time.Second, 65 * time.Second
	measuring            = 20 * time.Second
)

// coreShares words what a command that has just started takes, in its first minute and after it.
func (t *terminal) coreShares() (string, error) {
	began := time.Now()
	var percent [2]float64
	for i, from := range []time.Duration{earlyFrom, laterFrom} {
		time.Sleep(from - time.Since(began))
		before, _ := cpu(t.pid)
		time.Sleep(measuring)
		after, err := cpu(t.pid)
		if err != nil {
			return "", err
		}
		percent[i] = 100 * float64(after-before) / float64(measuring)
	}
	return fmt.Sprintf("%.2f%% of a core (%.2f%% in the first minute)", percent[1], percent[0]), nil
}

// coreShare runs a command on 2,400 topics, and fails unless it counts every message. At a rate of 0 there is just one.
func (b *bench) coreShare(command string, rate int) (string, error) {
	messages := max(rate*int((laterFrom+measuring).Seconds()+1), 1)
	address, stop, err := b.firehose("-rate", strconv.Itoa(rate), "-n", strconv.Itoa(messages))
	if err != nil {
		return "", err
	}
	defer stop()
	args := []string{command, address, "-t", "site/#"}
	port := freePort()
	if command == "serve" {
		args = append(args, "--listen", port)
	}
	t, err := b.terminal(args...)
	if err != nil {
		return "", err
	}
	defer t.close()
	share, err := t.coreShares()
	if err != nil {
		return "", err
	}
	topics := min(messages, 2400)
	if command == "serve" {
		return share, b.awaitServed(port, messages, topics)
	}
	if err := t.export(b.path("result.json"), messages); err != nil {
		return "", err
	}
	return share, b.checkTotals(messages, topics)
}

// awaitServed fails unless the report that is served comes to have these totals.
func (b *bench) awaitServed(port string, messages, topics int) (err error) {
	_ = until("the totals", func() bool {
		time.Sleep(time.Second)
		err = download("http://127.0.0.1:"+port+"/report.json", b.path("result.json"))
		if err == nil {
			err = b.checkTotals(messages, topics)
		}
		return err == nil
	})
	return err
}

func download(url, path string) error {
	reply, err := http.Get(url)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	return errors.Join(err, os.WriteFile(path, data, 0o600))
}

func besideMosquitto(b *bench) (string, error) {
	m, err := b.mosquitto()
	if err != nil {
		return "", err
	}
	defer m.stop()
	port := freePort()
	t, err := b.terminal("serve", "127.0.0.1:"+m.plain, "-t", "site/#", "--listen", port)
	if err != nil {
		return "", err
	}
	defer t.close()
	share, err := t.coreShares()
	if err != nil {
		return "", err
	}
	return share, b.awaitServed(port, 0, 0)
}

// writeLog writes a Mosquitto log in which each client holds one filter.
func writeLog(path string, clients int, filter func(i int) string) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(f)
	at := time.Now().Add(-time.Hour).Unix()
	for i := range clients {
		_, _ = fmt.Fprintf(out, "%d: New client connected from 10.0.%d.1:%d as device-%d (p2, c1, k60).\n", at, i>>14, 1024+i&0x3FFF, i)
		_, _ = fmt.Fprintf(out, "%d: device-%d 1 %s\n", at, i, filter(i))
	}
	return errors.Join(out.Flush(), f.Close())
}
