package rabbitmq

import (
	"regexp"
	"strings"
)

// queueOwner reads the name mqtt-subscription-IDqosN. Any other queue has no ID.
func queueOwner(queue string) (id string, qos int) {
	if rest, ok := strings.CutPrefix(queue, "mqtt-subscription-"); ok {
		for qos, suffix := range []string{"qos0", "qos1"} {
			if id, ok := strings.CutSuffix(rest, suffix); ok {
				return id, qos
			}
		}
	}
	return "", 0
}

var (
	keyToFilter = strings.NewReplacer(".", "/", "*", "+")
	// With mqtt.sparkplug on, the dot in the namespace is kept as three underscores.
	sparkplugNamespace = regexp.MustCompile(`^(sp[AB]v\d+)___(\d+/)`)
)

// filterOf translates a routing key. A dot in the filter is lost for good,
// and the broker treats it as a slash too.
func filterOf(key string) string {
	filter := keyToFilter.Replace(key)
	if strings.HasPrefix(filter, "sp") {
		return sparkplugNamespace.ReplaceAllString(filter, "$1.$2")
	}
	return filter
}
