//go:build linux

package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

func freePort() string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "0"
	}
	defer l.Close()
	return strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
}

func until(what string, done func() bool) error {
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("timed out waiting for " + what)
		}
	}
	return nil
}

// serve starts a server, and waits until it listens on a loopback port.
func serve(port string, command ...string) (stop func(), err error) {
	cmd := exec.Command(command[0], command[1:]...)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	stop = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	err = until(command[0], func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
	if err != nil {
		stop()
	}
	return stop, err
}

func (b *bench) firehose(flags ...string) (address string, stop func(), err error) {
	port := freePort()
	stop, err = serve(port, append([]string{b.path("firehose"), "-port", port, "-timeout", "1h"}, flags...)...)
	return "127.0.0.1:" + port, stop, err
}

// mosquitto has its default settings, and a plain listener beside a TLS one.
type mosquitto struct {
	plain, secure string // ports
	cert, log     string
	stop          func()
}

func (b *bench) mosquitto(settings ...string) (*mosquitto, error) {
	m := &mosquitto{plain: freePort(), secure: freePort(), cert: b.path("cert.pem"), log: b.path("mosquitto.log")}
	_ = os.Remove(m.log)
	err := exec.Command("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=bench", "-addext", "subjectAltName=IP:127.0.0.1",
		"-out", m.cert, "-keyout", b.path("key.pem")).Run()
	conf := fmt.Sprintf("user root\nallow_anonymous true\nlog_dest file %s\nlog_type notice\nlog_type subscribe\n"+
		"listener %s 127.0.0.1\nlistener %s 127.0.0.1\ncertfile %s\nkeyfile %s\n",
		m.log, m.plain, m.secure, m.cert, b.path("key.pem"))
	err = errors.Join(err, os.WriteFile(b.path("mosquitto.conf"), []byte(conf+strings.Join(settings, "\n")), 0o600))
	if err != nil {
		return nil, err
	}
	m.stop, err = serve(m.plain, "/usr/sbin/mosquitto", "-c", b.path("mosquitto.conf"))
	return m, err
}

func (m *mosquitto) awaitSubscriber() error {
	return until("a subscriber", func() bool {
		log, _ := os.ReadFile(m.log)
		return strings.Contains(string(log), " 0 site/#")
	})
}
