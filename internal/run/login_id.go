package run

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/sysreader"
	"mqttaudit/sysreader/broker"
)

// MindLoginAsID is for a listener that makes the login the client ID, whichever was asked for. A borrowed login
// would throw its client off there, and the auditor's own connections each other.
func (c *Config) MindLoginAsID() error {
	if c.Endpoint == nil || c.Config == nil {
		return nil
	}
	config, _ := sysreader.ReadConfig(*c.Config) // what can be read of it still holds
	certificate := c.withRules(*c.Config).Auditor
	for _, gate := range gatesAt(config, c.Endpoint.URL.Port()) {
		login := c.Endpoint.Username
		if gate.CommonNameIsUser {
			login = certificate.CommonName
		} else if gate.SubjectIsUser {
			login = certificate.Subject
		}
		if !gate.UserIsID || login == "" || login == c.Endpoint.ClientID {
			continue
		}
		if !strings.HasPrefix(login, model.IDPrefix) {
			return fmt.Errorf("the broker makes each login a client ID, so this would throw the client %s off; if the login is the auditor's alone, add --client-id %s",
				login, show.Shell(login))
		}
		endpoint := *c.Endpoint
		endpoint.ClientID = login
		c.Endpoint = &endpoint
	}
	return nil
}

// gatesAt is those that a port may lead to. Behind a port mapping, that is any.
func gatesAt(config broker.Config, port string) []broker.Gate {
	at := slices.DeleteFunc(slices.Clone(config.Gates), func(g broker.Gate) bool { return strconv.Itoa(int(g.Port)) != port })
	if len(at) == 0 {
		return config.Gates
	}
	return at
}
