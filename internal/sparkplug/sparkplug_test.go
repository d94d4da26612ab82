package sparkplug

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	bt "mqttaudit/internal/testkit/brokertest"
	"mqttaudit/internal/wire"
)

var start = time.Unix(1e9, 0)

func (t *Tracker) send(name string, payload []byte, at time.Duration) {
	t.Observe(&wire.Publish{Topic: []byte(namespace + name), Payload: payload, PayloadLen: uint32(len(payload))}, start.Add(at))
}

func TestParse(t *testing.T) {
	seq, metrics := parse([]byte{0x08, 0x01, 0x12, 0x02, 0x10, 0x07, 0x12, 0x02, 0x10, 0x08, 0x18, 0xFF, 0x01})
	require.Equal(t, []int{255, 2}, []int{seq, metrics})
	seq, metrics = parse(append([]byte{0x18, 0x05, 0x22, 18}, "SPBV1.0_COMPRESSED"...))
	require.Equal(t, []int{5, -1}, []int{seq, metrics})
	seq, _ = parse([]byte{0x08, 0x01})
	require.Equal(t, -1, seq, "absent is not zero")
}

func TestGaps(t *testing.T) {
	for name, c := range map[string]struct {
		seqs    []int
		missing int
	}{
		"joins anywhere and wraps": {[]int{254, 255, 0, 1}, 0},
		"skips":                    {[]int{0, 1, 4, 5}, 2},
		"skips across the wrap":    {[]int{254, 1}, 2},
		"reordered":                {[]int{0, 2, 1, 3}, 0},
		"repeated":                 {[]int{0, 1, 2, 1, 2, 3}, 0},
		"a long outage":            {[]int{0, 200, 201}, 199},
	} {
		tracker := Tracker{Reorder: 2 * time.Second}
		for i, seq := range c.seqs {
			tracker.send([]string{"g/NDATA/n", "g/DDATA/n/d"}[i%2], bt.Sparkplug(seq, 1), 0)
			tracker.send("g/NCMD/n", bt.Sparkplug(77, 1), 0)
		}
		require.Equal(t, c.missing, tracker.Nodes(start.Add(time.Minute))[0].Missing, name)
	}
}

func TestBirths(t *testing.T) {
	var tracker Tracker
	tracker.send("g/NDATA/n", bt.Sparkplug(90, 1), 0)
	require.Nil(t, tracker.Nodes(start)[0].BirthBytes)
	for range 2 {
		tracker.send("g/NBIRTH/n", bt.Sparkplug(7, 10), 0)
		tracker.send("g/DBIRTH/n/d", bt.Sparkplug(8, 30), 0)
	}
	tracker.send("STATE/host", []byte(`{"online":true}`), 0)
	nodes := tracker.Nodes(start)
	require.Len(t, nodes, 1)
	require.Equal(t, []int{40, 2, 0}, []int{*nodes[0].Metrics, nodes[0].BirthMessages, nodes[0].Missing})
	require.Equal(t, len(bt.Sparkplug(7, 10))+len(bt.Sparkplug(8, 30)), *nodes[0].BirthBytes)
}

func FuzzParse(f *testing.F) {
	f.Add(bt.Sparkplug(255, 2))
	f.Fuzz(func(t *testing.T, payload []byte) {
		seq, metrics := parse(payload)
		require.Less(t, seq, 256)
		require.LessOrEqual(t, metrics, len(payload)/2)
	})
}
