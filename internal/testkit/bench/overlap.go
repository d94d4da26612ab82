//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
)

const (
	overlapLevels   = 9
	overlapNames    = 4 // at each level, which gives 262,144 topics
	topicsPerFilter = 20
)

// levels is a topic or a filter: the number of each level's name, or anyName for a +.
type levels [overlapLevels]int8

const anyName = -1

func (l levels) String() string {
	words := make([]string, len(l))
	for i, name := range l {
		words[i] = "+"
		if name != anyName {
			words[i] = fmt.Sprintf("%c%d", 'a'+i, name)
		}
	}
	return strings.Join(words, "/")
}

// matches is the naive matcher, which shares no code with the product.
func (l *levels) matches(topic *levels) bool {
	for i, name := range l {
		if name != anyName && name != topic[i] {
			return false
		}
	}
	return true
}

// overlapSite draws filters that have a + at 70% of their levels, and distinct topics.
func overlapSite(filterCount int) (filters, topics []levels) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(plusShare float64) (l levels) {
		for i := range l {
			l[i] = int8(random.IntN(overlapNames))
			if random.Float64() < plusShare {
				l[i] = anyName
			}
		}
		return l
	}
	for range filterCount {
		filters = append(filters, draw(0.7))
	}
	for drawn := map[levels]bool{}; len(topics) < topicsPerFilter*filterCount; {
		if topic := draw(0); !drawn[topic] {
			drawn[topic] = true
			topics = append(topics, topic)
		}
	}
	return filters, topics
}

func overlapRows() []row {
	return []row{{"5,000 and 10,000 overlapping `+` filters", func(b *bench) (string, error) {
		small, err := b.auditOverlap(5000)
		if err != nil {
			return "", err
		}
		large, err := b.auditOverlap(10_000)
		return small + "; " + large, err
	}}}
}

func (b *bench) auditOverlap(filterCount int) (string, error) {
	filters, topics := overlapSite(filterCount)
	pcap, log := b.path("site.pcap"), b.path("site.log")
	err := errors.Join(
		writeCapture(pcap, 2*len(topics), func(i int) string { return topics[i].String() }),
		writeLog(log, len(filters), func(i int) string { return filters[i].String() }))
	if err != nil {
		return "", err
	}
	u, err := measure(exec.Command(b.path("mqttaudit"), "audit", "--no-discover", "--pcap", pcap, "--log", log, "-o", b.path("result.json")))
	if err != nil {
		return "", err
	}
	matched, matches := countMatches(filters, topics)
	want := func(client int) load {
		return load{Topics: matched[filters[client]], Messages: matched[filters[client]]}
	}
	return fmt.Sprintf("%.2f s of CPU and %.0f MiB for %.1f million matches", u.cpu.Seconds(), u.mib, float64(matches)/1e6),
		errors.Join(b.checkLoads(len(filters), want), b.checkTotals(len(topics), len(topics)))
}

// countMatches tries each distinct filter on each topic.
func countMatches(filters, topics []levels) (matched map[levels]int, total int) {
	matched = map[levels]int{}
	for _, filter := range filters {
		if _, known := matched[filter]; known {
			continue
		}
		n := 0
		for t := range topics {
			if filter.matches(&topics[t]) {
				n++
			}
		}
		matched[filter] = n
		total += n
	}
	return matched, total
}

// load is what a filter matched.
type load struct{ Topics, Messages int }

// checkLoads fails unless each client of writeLog has the right load in the saved result.
func (b *bench) checkLoads(clients int, want func(client int) load) error {
	data, err := os.ReadFile(b.path("result.json"))
	if err != nil {
		return err
	}
	var result struct {
		Subscriptions []struct {
			Client string
			Load   *load
		}
	}
	if err := json.Unmarshal(data, &result); err != nil {
		return err
	}
	got := map[string]*load{}
	for _, s := range result.Subscriptions {
		got[s.Client] = s.Load
	}
	for i := range clients {
		name := fmt.Sprint("device-", i)
		if got[name] == nil || *got[name] != want(i) {
			return fmt.Errorf("%s has the load %+v, not %+v", name, got[name], want(i))
		}
	}
	return nil
}
