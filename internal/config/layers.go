package config

import (
	"slices"

	"mqttaudit/internal/address"
)

// layer is the settings from one place. A zero value leaves its key to the layers below.
type layer struct {
	Settings
	name string
	// switches is the flags whose value counts even if it is false.
	switches []string
	// anyServer marks logins that are meant for whichever server a higher layer names.
	anyServer bool
}

func (l *layer) gives(k key) bool {
	return !k.in(&l.Settings).IsZero() || slices.Contains(l.switches, k.flag())
}

// merge takes each setting from the first layer that gives it. It also names the
// layers that are about another host, and so gave only what suits any host.
func merge(layers ...layer) (merged Settings, otherHosts []string) {
	decided := map[string]bool{} // by a higher layer
	for _, l := range layers {
		isOtherHost := merged.Broker != "" && l.Broker != "" && hostOf(merged.Broker) != hostOf(l.Broker)
		if isOtherHost {
			otherHosts = append(otherHosts, l.name)
		}
		var taken []key
		for _, k := range keys {
			switch {
			case !l.gives(k), decided[k.choice]:
			case isOtherHost && !k.anyHost:
			case decided[k.partOf] && !l.anyServer:
			default:
				taken = append(taken, k)
			}
		}
		for _, k := range taken {
			k.in(&merged).Set(k.in(&l.Settings))
			decided[k.choice] = true
		}
	}
	return merged, otherHosts
}

// hostOf is empty for an address that cannot be read.
func hostOf(broker string) string {
	u, err := address.Parse(broker)
	if err != nil {
		return ""
	}
	return u.Hostname()
}
