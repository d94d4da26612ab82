//go:build linux

package main

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// shape is a site: the topic of each message, and the filter of each client.
type shape struct {
	name          string
	topic, filter func(i int) string
}

var shapes = []shape{
	{"deep trees", func(i int) string {
		return strings.Repeat("level/", 20) + strings.Join(strings.Split(fmt.Sprintf("%06d", i), ""), "/")
	},
		func(i int) string {
			return strings.Repeat("+/", 20) + strings.Join(strings.Split(fmt.Sprintf("%05d", i), ""), "/") + "/#"
		}},
	{"one wide level", func(i int) string { return fmt.Sprint("tags/Tag", i) }, func(i int) string { return fmt.Sprint("tags/Tag", 7*i) }},
	{"a unique ID in every topic", func(i int) string { return fmt.Sprintf("dev/%08x-41d4-a716/telemetry", uint32(i)*2654435761) },
		func(i int) string { return fmt.Sprintf("dev/%08x-41d4-a716/cmd/#", uint32(i)*2654435761) }},
	{"distinct wildcards", func(i int) string { return fmt.Sprintf("site/%d/line/%d/t%d", i%100, i/100%100, i/10_000) },
		func(i int) string {
			return fmt.Sprintf([]string{"site/%d/+/%d/#", "+/%d/line/%d/+", "site/+/line/%d/t%d"}[i%3], i/3%100, i/300)
		}},
}

func commandRows() []row {
	rows := []row{{"Start-up: `--help`", func(b *bench) (string, error) {
		var took []time.Duration
		for range 21 {
			u, err := measure(exec.Command(b.path("mqttaudit"), "--help"))
			took = append(took, u.wall)
			if err != nil {
				return "", err
			}
		}
		slices.Sort(took)
		return fmt.Sprintf("%.0f ms", took[10].Seconds()*1000), nil
	}}}
	for _, s := range shapes {
		rows = append(rows, row{"Commands on " + s.name, s.time})
	}
	return rows
}

// time runs each command on 20,000 topics and 2,000 subscriptions, and on ten times that.
func (s shape) time(b *bench) (string, error) {
	pcap := b.path("site.pcap")
	log := b.path("site.log")
	result := b.path("result.json")
	evidence := []string{"--pcap", pcap, "--log", log}
	commands := []struct {
		name string
		args []string
	}{
		{"audit", append([]string{"audit", "--top", "0", "-o", result}, evidence...)},
		{"why", append([]string{"why", strings.ToUpper(s.topic(7))}, evidence...)},
		{"size", append([]string{"size", "#", s.filter(1)}, evidence...)},
		{"report in every format", []string{"report", result, "-o", b.path("r.html"), "-o", b.path("r.md"), "-o", b.path("r.csv"), "-o", b.path("r.xml")}},
		{"review", []string{"review", result, result, "-o", b.path("r.html")}},
	}
	took := make([][]string, len(commands))
	for _, n := range []int{20_000, 200_000} {
		if err := errors.Join(writeCapture(pcap, 2*n, s.topic), writeLog(log, n/10, s.filter)); err != nil {
			return "", err
		}
		for i, c := range commands {
			u, err := measure(exec.Command(b.path("mqttaudit"), c.args...))
			took[i] = append(took[i], fmt.Sprintf("%.2f", u.wall.Seconds()))
			if err != nil {
				return "", fmt.Errorf("%s: %w", c.name, err)
			}
		}
		if err := b.checkTotals(n, n); err != nil {
			return "", err
		}
	}
	var parts []string
	for i, c := range commands {
		parts = append(parts, c.name+" "+strings.Join(took[i], " and ")+" s")
	}
	return strings.Join(parts, "; "), nil
}
