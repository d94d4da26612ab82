//go:build linux

package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// The large site's stream has a message for each topic in each pass.
const (
	manyTopics, manyFilters = 1_000_000, 100_000
	passes, busyRate        = 14, 200_000
	units, sensors          = 16_000, 60 // that have a filter, and the topics of each
)

func keyLatency(b *bench) (string, error) {
	address, stop, err := b.firehose("-topics", strconv.Itoa(manyTopics), "-n", strconv.Itoa(passes*manyTopics), "-rate", strconv.Itoa(busyRate))
	if err != nil {
		return "", err
	}
	defer stop()
	err = writeLog(b.path("site.log"), manyFilters, func(i int) string {
		last := "#"
		if i >= units {
			last = "temperature_sensor_0" + strconv.Itoa(i/units)
		}
		return fmt.Sprintf("site/a/line/pack%02d/telemetry/unit%05d/%s", i%40+1, i/40%400, last)
	})
	if err != nil {
		return "", err
	}
	streamEnds := time.Now().Add(passes * manyTopics / busyRate * time.Second)
	t, err := b.terminal("watch", address, "-t", "site/#", "--log", b.path("site.log"))
	if err != nil {
		return "", err
	}
	defer t.close()
	if err := t.await("Topics (1,000,000)", true); err != nil {
		return "", err
	}
	var took []time.Duration
	for i := range 100 {
		_, _ = t.tmux("send-keys", strconv.Itoa(i/2%5+1))
		time.Sleep(150 * time.Millisecond)
		began := time.Now()
		_, _ = t.tmux("send-keys", "p")
		if err := t.await("PAUSED", i%2 == 0); err != nil {
			return "", err
		}
		took = append(took, time.Since(began))
	}
	if time.Now().After(streamEnds) {
		return "", errors.New("the stream ended before the keys were timed")
	}
	time.Sleep(time.Until(streamEnds))
	mib := memory(t.pid, "VmHWM")
	if err := t.export(b.path("result.json"), passes*manyTopics); err != nil {
		return "", err
	}
	slices.Sort(took)
	return fmt.Sprintf("at 200,000 messages a second, a key shows in %d ms (median of 100; 95th %d ms, worst %d ms), tmux included; %.0f MiB",
			took[50].Milliseconds(), took[94].Milliseconds(), took[99].Milliseconds(), mib),
		errors.Join(b.checkLoads(manyFilters, unitLoad), b.checkTotals(passes*manyTopics, manyTopics))
}

// unitLoad is what a client of the large site draws. The first have a whole unit each, and the others one sensor.
func unitLoad(client int) load {
	if client < units {
		return load{Topics: sensors, Messages: sensors * passes}
	}
	return load{Topics: 1, Messages: passes}
}
