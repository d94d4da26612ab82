package nanomq

import (
	"strconv"

	"mqttaudit/internal/evidence"
	"mqttaudit/sysreader/broker"
)

// clientRow is a client, in the API and in events.
type clientRow struct {
	ID     string    `json:"client_id"`
	User   string    `json:"username"`
	IP     string    `json:"IPv4"`
	Level  int       `json:"proto_ver"`
	Clean  cleanFlag `json:"clean_start"`
	State  string    `json:"conn_state"`
	Status string    `json:"status"`
	Code   string    `json:"return_code"`
	Millis int64     `json:"ts"`
}

// cleanFlag is a boolean in the API, and a number in events.
type cleanFlag struct{ given, set bool }

func (f *cleanFlag) UnmarshalJSON(data []byte) error {
	text := string(data)
	number, _ := strconv.ParseFloat(text, 64)
	f.given = text != "null"
	f.set = text == "true" || number == 1
	return nil
}

func (n *clientRow) client() evidence.Client {
	c := evidence.Client{ID: n.ID, User: userName(n.User), Address: n.IP, Protocol: broker.ProtocolOfLevel(n.Level)}
	if n.Clean.given && c.Protocol != "5" { // in MQTT 5 the expiry decides, and it is not given
		c.Persistent = new(!n.Clean.set)
	}
	return c
}

// userName undoes how C prints a name that is missing.
func userName(text string) string {
	if text == "(null)" {
		return ""
	}
	return text
}
