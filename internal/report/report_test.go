package report

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPayload(t *testing.T) {
	require.Equal(t, "t · 7 bytes · JSON\n\n{\n  \"a\": 1\n}", Payload("t", []byte(`{"a":1}`), 7))
	require.Equal(t, "t · 9 bytes · text\n\nab\n… cut here: 6 bytes more", Payload("t", []byte("ab\xc3"), 9))
	require.Contains(t, Payload("t", []byte{0x1b, 0}, 2), "hex\n\n00000000  1b 00")
}

func TestJSONKeepsTerminalCodesAsText(t *testing.T) {
	require.Equal(t, `"\u009b\u202e温\udb40\udc41"`, string(escapeInvisible([]byte("\"\u009b\u202e温\U000e0041\""))))
}
