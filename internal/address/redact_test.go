package address

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRedact(t *testing.T) {
	for value, want := range map[string]string{
		"mqtt://u:pw@host":               "mqtt://u:xxxxx@host",
		"mqtt://u@corp:p/w #@x@host/a/#": "mqtt://u@corp:xxxxx@host/a/#",
		"mqtt:/:pw@host":                 "mqtt:/:xxxxx@host",
		"u:pw@host":                      "u:xxxxx@host",
		"u:pw@[::1]:1883/site/#":         "u:xxxxx@[::1]:1883/site/#",
		"wss://host/mqtt?token=t":        "wss://host/mqtt?xxxxx",
	} {
		require.Equal(t, want, Redact(value))
	}
	for _, value := range []string{"site/#", "mqtt://host:1883/a", "mqtt://u@host", "dev:1@site/state", "mail/a:b@c", `C:\logs\a.log`, "a?b=c"} {
		require.False(t, HasSecret(value), value)
	}
}
