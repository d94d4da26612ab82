//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"
)

const storedClients = 100_000

func clientRows() []row { return []row{{"Log of 100,000 offline clients", auditStoredClients}} }

func auditStoredClients(b *bench) (string, error) {
	log := b.path("clients.log")
	if err := writeStoredClients(log); err != nil {
		return "", err
	}
	text, err := measure(exec.Command(b.path("mqttaudit"), "audit", "--log", log))
	if err != nil {
		return "", err
	}
	saved, err := measure(exec.Command(b.path("mqttaudit"), "audit", "--log", log, "-o", b.path("result.json")))
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%.2f s and %.0f MiB; with JSON %.2f s and %.0f MiB",
		text.wall.Seconds(), text.mib, saved.wall.Seconds(), saved.mib), b.checkClients(storedClients)
}

// writeStoredClients writes a Mosquitto log in which each client leaves a session with one wildcard.
func writeStoredClients(path string) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(f)
	at := time.Now().Add(-time.Hour).Unix()
	for i := range storedClients {
		id := fmt.Sprintf("device-%06d", i)
		_, _ = fmt.Fprintf(out, "%d: New client connected from 10.0.%d.1:%d as %s (p2, c0, k60).\n", at, i>>14, 1024+i&0x3FFF, id)
		_, _ = fmt.Fprintf(out, "%d: %s 1 site/area%d/%s/cmd/#\n", at, id, i%50, id)
		_, _ = fmt.Fprintf(out, "%d: Client %s disconnected.\n", at, id)
	}
	return errors.Join(out.Flush(), f.Close())
}

// checkClients fails unless the saved result has so many clients, and as many subscriptions.
func (b *bench) checkClients(want int) error {
	data, err := os.ReadFile(b.path("result.json"))
	if err != nil {
		return err
	}
	var result struct{ Clients, Subscriptions []struct{} }
	if err := json.Unmarshal(data, &result); err != nil {
		return err
	}
	if len(result.Clients) != want || len(result.Subscriptions) != want {
		return fmt.Errorf("listed %d clients and %d subscriptions, not %d of each", len(result.Clients), len(result.Subscriptions), want)
	}
	return os.Remove(b.path("result.json"))
}
