package wire

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPropertiesLenIsWorkedOutFromTheSizes(t *testing.T) {
	for _, properties := range []int{0, 5, 127, 128, 16383, 16384} {
		for _, payload := range []int{0, 110, 121, 122, 16380} {
			length := binary.AppendUvarint(nil, uint64(properties))
			packet := Append(nil, 0x32, []byte{0, 1, 'a', 0, 1}, length, make([]byte, properties+payload))
			p := Publish{Topic: []byte("a"), QoS: 1, Size: uint32(len(packet)), PayloadLen: uint32(payload)}
			require.Equal(t, properties, p.PropertiesLen(), payload)
		}
	}
	require.Zero(t, (&Publish{Topic: []byte("a"), Size: 7, PayloadLen: 2}).PropertiesLen(), "MQTT 3.1.1")
}
