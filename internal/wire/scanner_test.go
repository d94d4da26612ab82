package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "mqttaudit/internal/testkit/seeded"
)

// transcript records each packet as one line.
type transcript []string

func (t *transcript) Publishes(batch []Publish) {
	for _, p := range batch {
		line := fmt.Sprintf("%q q%d id%d alias%d %d/%d", p.Topic, p.QoS, p.ID, p.Alias, p.PayloadLen, p.Size)
		if wanted(p.Topic) {
			line += fmt.Sprintf(" %q", p.Payload)
		}
		*t = append(*t, line)
	}
}

func (t *transcript) Control(first byte, body []byte) error {
	*t = append(*t, fmt.Sprintf("%x %x", first, body))
	return nil
}

func wanted(topic []byte) bool { return bytes.HasPrefix(topic, []byte("$")) }

func scan(stream []byte, v5 bool, chunk int) (transcript, error) {
	var got transcript
	s := Scanner{V5: v5, WantPayload: wanted}
	b := new(Batch)
	for part := range slices.Chunk(stream, chunk) {
		if err := s.Feed(part, b, &got); err != nil {
			return got, err
		}
	}
	return got, nil
}

func encode(p Publish, v5 bool) []byte {
	head := append(binary.BigEndian.AppendUint16(nil, uint16(len(p.Topic))), p.Topic...)
	if p.QoS > 0 {
		head = binary.BigEndian.AppendUint16(head, p.ID)
	}
	if v5 {
		head = binary.BigEndian.AppendUint16(append(head, 3, 0x23), p.Alias)
	}
	return Append(nil, byte(PublishType)<<4|p.QoS<<1, head, p.Payload)
}

func TestAnyChunkingGivesTheSamePackets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v5 := rapid.Bool().Draw(t, "v5")
		var stream []byte
		var want transcript
		for i := range rapid.IntRange(1, 150).Draw(t, "packets") {
			if i%70 == 3 {
				stream = append(stream, 0xD0, 0)
				want = append(want, "d0 ")
			}
			p := Publish{
				Topic:   []byte(rapid.StringMatching(`\$?[a-c/]{1,9}`).Draw(t, "topic")),
				Payload: bytes.Repeat([]byte{0x30}, rapid.IntRange(0, 300).Draw(t, "payload")),
				QoS:     byte(i % 3),
			}
			p.ID = uint16(i) * uint16(p.QoS)
			if v5 {
				p.Alias = uint16(i)
			}
			packet := encode(p, v5)
			p.Size = uint32(len(packet))
			p.PayloadLen = uint32(len(p.Payload))
			stream = append(stream, packet...)
			want.Publishes([]Publish{p})
		}
		got, err := scan(stream, v5, rapid.IntRange(1, len(stream)).Draw(t, "chunk"))
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}

func TestLargePayloadIsNotBuffered(t *testing.T) {
	var got transcript
	s := Scanner{}
	b := new(Batch)
	for part := range slices.Chunk(encode(Publish{Topic: []byte("big"), Payload: make([]byte, 5<<20)}, false), 4096) {
		require.NoError(t, s.Feed(part, b, &got))
		require.Zero(t, s.Buffered())
	}
	require.Equal(t, transcript{`"big" q0 id0 alias0 5242880/5242890`}, got)
}

func TestMalformed(t *testing.T) {
	for name, stream := range map[string][]byte{
		"QoS 3":               {0x36, 5, 0, 1, 'a', 0, 1},
		"overlong length":     {0x30, 0x80, 0x80, 0x80, 0x80, 1},
		"topic past the end":  {0x30, 3, 0, 9, 'a'},
		"properties too long": {0x30, 4, 0, 1, 'a', 9},
		"unknown property":    {0x30, 6, 0, 1, 'a', 2, 0x7F, 0},
		"huge control packet": {0x90, 0xFF, 0xFF, 0xFF, 0x7F},
	} {
		_, err := scan(stream, true, 2)
		require.ErrorIs(t, err, ErrMalformed, name)
	}
}

func FuzzScanner(f *testing.F) {
	f.Add(encode(Publish{Topic: []byte("$a/b"), QoS: 1, Payload: []byte("x")}, true), true)
	f.Add([]byte{0x20, 2, 0, 0, 0x30, 4, 0, 1, 'a', 'x'}, false)
	f.Fuzz(func(t *testing.T, stream []byte, v5 bool) {
		if len(stream) > MaxBuffered/2 {
			t.Skip()
		}
		whole, wholeErr := scan(stream, v5, len(stream)+1)
		split, splitErr := scan(stream, v5, 1)
		require.Equal(t, wholeErr != nil, splitErr != nil)
		require.Equal(t, len(whole), len(split))
	})
}
