package capture

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/topic"
)

// sealed is as long as a packet in a TLS 1.3 record.
func sealed(packet []byte) []byte {
	return append(binary.BigEndian.AppendUint16([]byte{0x17, 3, 3}, uint16(len(packet)+17)), make([]byte, len(packet)+17)...)
}

// mixedSite plays messages of random sizes. Ports below 100 use TLS.
func (r *recorder) mixedSite(seed uint64, length time.Duration, publisher func(name string) int, filters map[int]string) {
	random := rand.New(rand.NewPCG(seed, 0))
	names := siteTopics()
	for end := r.now.Add(length); r.now.Before(end); r.now = r.now.Add(time.Duration(random.IntN(80)) * time.Millisecond) {
		name := names[random.IntN(len(names))]
		packet := publish(name, make([]byte, 10+random.IntN(90)))
		if port := publisher(name); port < 100 {
			r.send(port, 8883, sealed(packet))
		} else {
			r.send(port, 1883, packet)
		}
		for port := range 200 {
			switch filter, holds := filters[port]; {
			case !holds || !topic.Match(filter, name):
			case port < 100:
				r.send(8883, port, sealed(packet))
			default:
				r.send(1883, port, packet)
			}
		}
	}
}

func byArea(name string) int {
	switch {
	case topic.Match("site/a/#", name):
		return 11
	case topic.Match("site/b/#", name):
		return 12
	}
	return 13
}

func TestTLSSubscribersAreInferredFromClearPublishers(t *testing.T) {
	t.Parallel()
	for seed, length := range []time.Duration{20 * time.Second, 30 * time.Second, 3 * compareFor} {
		r := newRecorder(t)
		r.mixedSite(uint64(seed), length, func(string) int { return 1000 }, map[int]string{1: "site/#", 2: "site/a/#", 3: "office/door"})
		s := r.result()
		require.ElementsMatch(t, []string{"127.0.0.1:1 site/# ?", "127.0.0.1:2 site/a/# ?", "127.0.0.1:3 office/door ?"}, held(s), length)
		require.Equal(t, "high", s.Subscriptions[0].Confidence)
		require.Equal(t, new(1.0), s.Client("127.0.0.1:1").Wire.Explained)
	}
}

func TestTLSPublishersAreInferredFromAClearSubscriber(t *testing.T) {
	t.Parallel()
	r := newRecorder(t)
	r.mixedSite(1, 30*time.Second, byArea, map[int]string{1: "site/b/#", 100: "site/a/#", 101: "#"})
	s := r.result()
	require.Contains(t, held(s), "127.0.0.1:1 site/b/# ?")
	for port, want := range map[int]string{11: "site/a/#", 12: "site/b/#"} {
		c := s.Client(fmt.Sprint("127.0.0.1:", port))
		require.Equal(t, want+" at QoS 0 (inferred)", c.PublishesWords())
		require.Equal(t, c.Publishes, c.Wire.Publishes)
	}
}

func TestPartOfTheMessagesAccusesNobodyOfTheWholeSite(t *testing.T) {
	t.Parallel()
	r := newRecorder(t)
	r.mixedSite(1, 30*time.Second, byArea, map[int]string{1: "site/+/telemetry/#", 2: "#", 100: "site/+/telemetry/#"})
	s := r.result()
	require.Contains(t, held(s), "127.0.0.1:1 site/+/telemetry/+ ?")
	laptop := s.Client("127.0.0.1:2")
	require.Equal(t, 1.0, *laptop.Wire.ShareOfSite)
	for _, sub := range s.Subscriptions {
		require.NotEqual(t, laptop.Name(), sub.Client, "a filter would hide that it is sent everything")
	}
}
