package infer

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "mqttaudit/internal/testkit/seeded"
	"mqttaudit/internal/topic"
)

// site has a message every 20 ms for 20 s, on twelve topics, and one of each twin's at once every 400 ms.
type site struct {
	trace    *Trace
	times    []time.Time
	messages []timed
}

type timed struct {
	Message
	at time.Time
}

func newSite() *site {
	s, r := &site{trace: NewTrace(epoch)}, rand.New(rand.NewPCG(7, 7))
	for i := range 1000 {
		at := epoch.Add(time.Duration(i)*20*time.Millisecond + time.Millisecond)
		name := fmt.Sprintf("site/%c/%s", 'a'+r.IntN(4), []string{"temp", "flow", "level"}[r.IntN(3)])
		s.messages = append(s.messages, timed{Message{Topic: name, Payload: 10 + r.IntN(80)}, at})
		if i%20 == 0 {
			size := r.IntN(50)
			s.messages = append(s.messages, timed{Message{Topic: "twin/1", Payload: size}, at}, timed{Message{Topic: "twin/2", Payload: size}, at})
		}
	}
	for _, m := range s.messages {
		s.trace.Add(m.at, m.Message)
	}
	for i := range 80 {
		s.times = append(s.times, epoch.Add(time.Duration(i)*250*time.Millisecond))
	}
	return s
}

// counter adds up what each message brings.
func (s *site) counter(bytes func(timed) (sent, received int)) (readings []Reading) {
	now, left := Reading{Sent: 5000, Received: 700}, s.messages
	for _, now.At = range s.times {
		for ; len(left) > 0 && !left[0].at.After(now.At); left = left[1:] {
			sent, received := bytes(left[0])
			now.Sent += uint64(sent)
			now.Received += uint64(received)
		}
		readings = append(readings, now)
	}
	return readings
}

// carrying has each message of a filter add its 3.1.1 packet and an overhead one way, and an answer the other.
func (s *site) carrying(filter string, overhead, answer int) []Reading {
	return s.counter(func(m timed) (int, int) {
		if !topic.Match(filter, m.Topic) {
			return 0, 0
		}
		return 4 + len(m.Topic) + m.Payload + overhead, answer
	})
}

func reversed(readings []Reading) []Reading {
	for i, r := range readings {
		readings[i].Sent, readings[i].Received = r.Received, r.Sent
	}
	return readings
}

func (s *site) explain(t *testing.T, c Connection) Result {
	r, ok := Analyse(s.trace.Clone(), s.times, nil).Explain(c)
	require.True(t, ok)
	return r
}

func words(flow Flow) string {
	var all []string
	for _, f := range flow.Filters {
		qos := "?"
		if f.QoS != nil {
			qos = fmt.Sprint(*f.QoS)
		}
		all = append(all, fmt.Sprint(f.Path, " ", qos, " ", f.Confidence))
	}
	return strings.Join(all, ", ")
}

func TestEachWayOfWritingAMessageIsRead(t *testing.T) {
	t.Parallel()
	s := newSite()
	for _, c := range []struct {
		name             string
		overhead, answer int
		sent, published  string
	}{
		{"no TLS", 0, 0, "site/+/temp ? high", "site/+/temp 0 high"},
		{"no TLS, MQTT 5, QoS 1", 3, 4, "site/+/temp 1 high", "site/+/temp 1 high"},
		{"TLS 1.3, MQTT 5", 23, 0, "site/+/temp ? high", "site/+/temp 0 high"},
		{"TLS 1.2, QoS 1", 31, 33, "site/+/temp 1 high", "site/+/temp 1 high"},
		{"TLS 1.2 with ChaCha20", 21, 0, "site/+/temp ? high", "site/+/temp 0 high"},
		{"TLS 1.3, QoS 2", 24 + 26, 2 * 26, "site/+/temp 2 high", "site/+/temp 2 high"},
		{"a subscription identifier", 25, 0, "site/+/temp ? high", ""},
		{"a record for each piece", 4*22 + 1, 0, "", "site/+/temp 0 high"},
	} {
		t.Run(c.name, func(t *testing.T) {
			require.Equal(t, c.sent, words(s.explain(t, Connection{Readings: s.carrying("site/+/temp", c.overhead, c.answer)}).Sent))
			require.Equal(t, c.published, words(s.explain(t, Connection{Readings: reversed(s.carrying("site/+/temp", c.overhead, c.answer))}).Published))
		})
	}
}

func TestQoS0ShowsOnlyOnTopicsPublishedAtMore(t *testing.T) {
	t.Parallel()
	s := newSite()
	s.trace.SetQoS("site/a/flow", 1)
	require.Equal(t, "site/a/# 0 high", words(s.explain(t, Connection{Readings: s.carrying("site/a/#", 22, 0)}).Sent))
}

func TestTwinsAreATie(t *testing.T) {
	t.Parallel()
	s := newSite()
	sent := s.explain(t, Connection{Readings: s.carrying("twin/2", 22, 0)}).Sent
	require.Empty(t, sent.Filters)
	require.Equal(t, []Tie{{Paths: []string{"twin/1", "twin/2"}, Count: 2}}, sent.Ties)
	require.Empty(t, s.explain(t, Connection{Readings: s.carrying("twin/2", 22, 0), Known: []string{"twin/2"}}).Sent.Ties)
}

func TestOnlyWhatKnownFiltersLeaveOverIsInferred(t *testing.T) {
	t.Parallel()
	s := newSite()
	for known, want := range map[string]string{"site/b/#": "", "site/#": "", "site/b/temp": "site/b/# ? high", "other": "site/b/# ? high"} {
		sent := s.explain(t, Connection{Readings: s.carrying("site/b/#", 29, 0), Known: []string{known}}).Sent
		require.Equal(t, want, words(sent), known)
		require.InDelta(t, 1, sent.Explained, 0)
	}
}

func TestAMemberOfAShareGroupIsKnownByItsTurns(t *testing.T) {
	t.Parallel()
	s, turn := newSite(), 0
	sent := s.explain(t, Connection{Readings: s.counter(func(m timed) (int, int) {
		if topic.Match("site/#", m.Topic) {
			if turn++; turn%3 == 0 {
				return 26 + len(m.Topic) + m.Payload, 0
			}
		}
		return 0, 0
	})}).Sent
	require.Equal(t, "site/# ? high", words(sent))
	require.Equal(t, 3, sent.Filters[0].Members)
}

func TestHiddenMessagesAreUnexplained(t *testing.T) {
	t.Parallel()
	s := newSite()
	readings := s.carrying("site/c/#", 22, 0)
	for i := range readings {
		readings[i].Sent += uint64(i/30) * 2000
	}
	sent := s.explain(t, Connection{Readings: readings}).Sent
	require.Equal(t, "site/c/# ? high", words(sent))
	require.InDelta(t, 1-4000/float64(sent.Bytes), sent.Explained, 0.01)
}

func TestVolumeAloneNamesOnlyABroadFilter(t *testing.T) {
	t.Parallel()
	s := newSite()
	padded := func(filter string) Flow {
		return s.explain(t, Connection{Readings: s.counter(func(m timed) (int, int) {
			if !topic.Match(filter, m.Topic) {
				return 0, 0
			}
			return (len(m.Topic)+m.Payload)/16*16 + 37, 0
		})}).Sent
	}
	require.Contains(t, []string{"# ? low", "site/# ? low"}, words(padded("#")), "they are a tenth apart")
	require.True(t, padded("#").Filters[0].Rough)
	require.Empty(t, padded("site/a/#").Filters)
}

func TestATraceIsBounded(t *testing.T) {
	t.Parallel()
	for want, name := range map[int]func(int) string{MaxMessages: func(int) string { return "a" }, MaxTopics: func(i int) string { return fmt.Sprint(i) }} {
		trace := NewTrace(epoch)
		for trace.Add(epoch, Message{Topic: name(trace.Len())}) {
		}
		require.Equal(t, want, trace.Len())
	}
}

func TestCountersThatHaveNothingToDoWithTheTraceAreNeverBelieved(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		trace := NewTrace(epoch)
		names := rapid.SampledFrom([]string{"a", "a/b", "a/c", "/", "$x/y", "b/b", "a/b/c"})
		for i := range rapid.IntRange(0, 60).Draw(t, "messages") {
			size := rapid.SampledFrom([]int{0, 30, 125, 20_000, 200 << 20}).Draw(t, "size")
			trace.Add(epoch.Add(time.Duration(i)*100*time.Millisecond), Message{Topic: names.Draw(t, "topic"), Payload: size})
		}
		var times []time.Time
		var c Connection
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		now := Reading{Sent: r.Uint64()}
		for i := range rapid.IntRange(0, 30).Draw(t, "readings") {
			now.At = epoch.Add(time.Duration(i) * 250 * time.Millisecond)
			now.Sent += r.Uint64N(300) - 10
			now.Received += r.Uint64N(300)
			times, c.Readings = append(times, now.At), append(c.Readings, now)
		}
		a := Analyse(trace, times, &c)
		if a == nil {
			return
		}
		a.LearnQoS(c)
		result, _ := a.Explain(c)
		for _, f := range append(result.Sent.Filters, result.Published.Filters...) {
			require.NotEqual(t, High, f.Confidence)
		}
	})
}
