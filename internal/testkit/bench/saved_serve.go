//go:build linux

package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"mqttaudit/internal/wire"
)

// noCounts keeps the broker from showing that the clients of a made-up log do not exist.
const noCounts = "sys_interval 0\n"

// service is a running `mqttaudit serve`.
type service struct {
	cmd   *exec.Cmd
	url   string
	began time.Time
}

func (b *bench) service(m *mosquitto, flags ...string) (*service, error) {
	port := freePort()
	args := append([]string{"serve", "127.0.0.1:" + m.plain, "-t", "site/#", "--no-discover", "--listen", port}, flags...)
	s := &service{exec.Command(b.path("mqttaudit"), args...), "http://127.0.0.1:" + port, time.Now()}
	return s, start(s.cmd)
}

func (s *service) stop() (usage, error) {
	_ = s.cmd.Process.Signal(os.Interrupt)
	return finish(s.cmd, s.began)
}

func (s *service) get(path string, check func(body io.Reader) error) error {
	reply, err := http.Get(s.url + path)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	return check(reply.Body)
}

func (s *service) shows(path, text string) error {
	return s.get(path, func(body io.Reader) error {
		page, err := io.ReadAll(body)
		if err == nil && !strings.Contains(string(page), text) {
			return fmt.Errorf("%s lacks %q", path, text)
		}
		return err
	})
}

// await waits for a line of the metrics. A large site is judged only now and then.
func (s *service) await(metric string) (err error) {
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); time.Sleep(250 * time.Millisecond) {
		if err = s.shows("/metrics", "mqttaudit_"+metric+"\n"); err == nil {
			break
		}
	}
	return err
}

func (f fleet) served(b *bench) (string, error) {
	m, err := b.mosquitto(noCounts)
	if err != nil {
		return "", err
	}
	defer m.stop()
	if err := writeFile(b.path("fleet.log"), f.printLog); err != nil {
		return "", err
	}
	s, err := b.service(m, "--log", b.path("fleet.log"))
	if err != nil {
		return "", err
	}
	words, err := f.askAtOnce(s, m)
	u, stopErr := s.stop()
	return fmt.Sprintf("%s; %.0f MiB in all", words, u.mib), errors.Join(err, stopErr)
}

// askAtOnce has each client's message published, and then asks for every kind of page.
func (f fleet) askAtOnce(s *service, m *mosquitto) (string, error) {
	if err := s.await(fmt.Sprint("known_clients ", f.clients)); err != nil {
		return "", err
	}
	if err := f.publish(m); err != nil {
		return "", err
	}
	if err := s.await(fmt.Sprint("messages_total ", f.clients)); err != nil {
		return "", err
	}
	pid := fmt.Sprint(s.cmd.Process.Pid)
	idle := memory(pid, "VmHWM")
	before, _ := cpu(pid)
	failures := make([]error, 4)
	var asking sync.WaitGroup
	for i := range failures {
		asking.Go(func() { failures[i] = s.get("/report.json", f.check) })
	}
	pageErr := s.shows("/", "100,000 wildcard subscriptions in sight")
	metricsErr := s.shows("/metrics", fmt.Sprintln("mqttaudit_known_subscriptions", f.clients))
	asking.Wait()
	after, err := cpu(pid)
	words := fmt.Sprintf("four `/report.json`, the page and `/metrics` at once take %.2f s of CPU; %.0f MiB before them", (after - before).Seconds(), idle)
	return words, errors.Join(append(failures, pageErr, metricsErr, err)...)
}

// publish sends a message on each topic, slowly enough that the broker drops none.
func (f fleet) publish(m *mosquitto) error {
	conn, err := net.Dial("tcp", "127.0.0.1:"+m.plain)
	if err != nil {
		return err
	}
	defer conn.Close()
	out := bufio.NewWriter(conn)
	_, _ = out.Write(wire.Append(nil, 0x10, []byte("\x00\x04MQTT\x04\x02\x00\x00\x00\x05fleet")))
	for i := range f.clients {
		name := []byte(deviceTopic(i))
		_, _ = out.Write(wire.Append(nil, 0x30, binary.BigEndian.AppendUint16(nil, uint16(len(name))), name))
		if i%200 == 0 {
			time.Sleep(5 * time.Millisecond)
		}
	}
	_, _ = out.Write(wire.Append(nil, 0xE0))
	if err := out.Flush(); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, conn) // until the broker has read it all
	return err
}
