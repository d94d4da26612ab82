package run

import (
	"math"
	"slices"
	"strconv"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader"
	"mqttaudit/sysreader/broker"
)

// MindSlots has the Endpoint keep within the limits on connections that the broker's configuration sets.
// Where the kernel cannot count the connections, the store's clients stand for them.
func (c *Config) MindSlots(store *evidence.Store) {
	if c.Endpoint == nil || c.Config == nil {
		return
	}
	s := slots{place: *c.Config, store: store}
	s.config, _ = sysreader.ReadConfig(s.place) // a limit in the part that can be read is still one
	listeners := listenersAt(s.config, c.Endpoint.URL.Port())
	endpoint := *c.Endpoint
	endpoint.FreeSlots = func() int { return s.free(listeners) }
	c.Endpoint = &endpoint
}

type slots struct {
	place  broker.ConfigPlace
	config broker.Config
	store  *evidence.Store
}

// listenersAt is those that a port may lead to. Behind a port mapping, that is any.
func listenersAt(config broker.Config, port string) []broker.ConfigListener {
	at := slices.DeleteFunc(slices.Clone(config.Listeners), func(l broker.ConfigListener) bool { return strconv.Itoa(int(l.Port)) != port })
	if len(at) == 0 {
		return config.Listeners
	}
	return at
}

// free is how many more connections some listeners would all take.
func (s *slots) free(listeners []broker.ConfigListener) int {
	free := math.MaxInt
	if s.config.MaxConnections > 0 {
		free = s.config.MaxConnections - s.connections(s.config.Listeners...)
	}
	for _, l := range listeners {
		if l.MaxConnections > 0 {
			free = min(free, l.MaxConnections-s.connections(l))
		}
	}
	return free
}

// connections asks the kernel where it can. Otherwise it takes all the broker's clients to be on these listeners.
func (s *slots) connections(listeners ...broker.ConfigListener) (sum int) {
	for _, l := range listeners {
		n, err := s.place.Connections(l.Port)
		if err != nil {
			return s.connectedClients()
		}
		sum += n
	}
	return sum
}

func (s *slots) connectedClients() (n int) {
	s.store.EachClient(func(c *model.Session, _ []*model.Holding) {
		if !c.Offline() && !c.Gone {
			n++
		}
	})
	return max(n, int(s.store.Broker().Counters[model.StatConnected]))
}
