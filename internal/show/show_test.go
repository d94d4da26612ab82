package show

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestWording(t *testing.T) {
	for _, c := range [][2]string{
		{Text("Küche/温度 1"), "Küche/温度 1"},
		{Text("a\x1b[2J\n\xff\u009b\u202e\u00a0"), `a\x1b[2J\x0a\xff\u009b\u202e\u00a0`},
		{Shell("it's"), `'it'\''s'`},
		{Count(1234567), "1,234,567"},
		{Count(-123), "-123"},
		{Plural(2, "branch"), "2 branches"},
		{Rate(2400.2), "2,400 msg/s"},
		{Number(0.0167), "0.02"},
		{Bytes(672000), "672 kB"},
		{Percent(0.001), "<1%"},
		{Duration(24 * time.Hour), "24h"},
		{Duration(61*24*time.Hour + time.Hour), "61d"},
		{Duration(90 * time.Second), "1m30s"},
		{List([]string{"a", "b", "c"}, 2), "a, b and 1 more"},
		{List([]string{"a", "b"}, 2), "a and b"},
	} {
		require.Equal(t, c[1], c[0])
	}
}
