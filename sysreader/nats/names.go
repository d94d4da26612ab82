package nats

import (
	"crypto/sha256"
	"strings"
)

// parentSuffix ends the SID of the extra subscription by which a/# matches a.
const parentSuffix = " fwc"

func isInternal(subject string) bool { return strings.HasPrefix(subject, "$MQTT.") }

// filterOf translates a subject back into the filter that it was made from.
func filterOf(subject string) string {
	levels := strings.Split(subject, ".")
	for i, token := range levels {
		switch token {
		case "*":
			levels[i] = "+"
		case ">":
			levels[i] = "#"
		case "/":
			levels[i] = ""
		default:
			levels[i] = strings.ReplaceAll(token, "//", ".")
		}
	}
	return strings.Join(levels, "/")
}

// sessionHash is the name under which the server stores a client's session.
func sessionHash(id string) string {
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	sum := sha256.Sum256([]byte(id))
	hash := sum[:8]
	for i, b := range hash {
		hash[i] = alphabet[int(b)%len(alphabet)]
	}
	return string(hash)
}
