package run

import (
	"cmp"
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	bt "mqttaudit/internal/testkit/brokertest"
	"mqttaudit/internal/testkit/scene"
)

var sniffFor = flag.Duration("sniff-for", 0, "capture the scenes over TLS for this long, instead of 8 s")

func TestACaptureInfersTopicsThroughTLS(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		bt.Skip(t, "capturing needs root")
	}
	for name, start := range map[string]func(*testing.T, *scene.Stage) *Run{
		"from a clear-text subscriber": func(t *testing.T, st *scene.Stage) *Run {
			bt.Connect(t, st.Broker.Address, "historian").Subscribe("#", 0)
			ports := []uint16{uint16(st.Port), uint16(st.Broker.Port)}
			return startRun(t, Config{Live: true, Evidence: Evidence{Sniff: "lo", Ports: ports}})
		},
		"from the probe": func(t *testing.T, st *scene.Stage) *Run {
			c := auditOf(t, st)
			c.Evidence = Evidence{Sniff: "lo", Ports: []uint16{uint16(st.Port)}}
			return startRun(t, c)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := scene.Options{Seed: 1, Publishers: 5, Subscribers: 20, Lines: 4, Signals: 6, Period: time.Second, Length: *sniffFor + time.Minute}
			st := scene.New(o).Play(t)
			r := start(t, st)
			time.Sleep(cmp.Or(*sniffFor, 8*time.Second))
			var all scene.Tallies
			all.AddSnapshot(st, &r.Finish().Snapshot)
			t.Log(&all, "\n", strings.Join(all.Subscribers.Inexact, "\n"), "\n", strings.Join(all.Publishers.Inexact, "\n"))
			require.Empty(t, all.Wrong())
			// A busy machine and a brief audit leave more in doubt, but nothing wrong.
			require.Positive(t, all.Subscribers.Exact)
			require.Positive(t, all.Publishers.Exact)
		})
	}
}
