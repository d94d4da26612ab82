package sysreader

import (
	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
)

// CloudAt returns what is known of the metered broker with a host name, or nil for any other. It asks nobody.
func CloudAt(host string) *model.Cloud {
	for _, p := range products {
		if p.Cloud != nil && p.Hosts.MatchString(host) {
			return p.Cloud
		}
	}
	return nil
}

// IdentifyCloud records which product a metered broker is, before it has said anything. It takes nil for any other.
func IdentifyCloud(store *evidence.Store, c *model.Cloud) {
	for _, p := range products {
		if c != nil && p.Cloud != nil && p.Cloud.Name == c.Name {
			p.Identify(store, "")
			store.SetCloud(c)
		}
	}
}

// SysFilters returns the filters on which a broker describes itself. It takes nil for one that is not metered.
func SysFilters(c *model.Cloud) []string {
	if c != nil {
		return c.Events
	}
	return []string{"$SYS/#"}
}
