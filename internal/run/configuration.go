package run

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader"
	"mqttaudit/sysreader/broker"
)

// rereadEvery is how soon an edit of the broker's configuration shows. A reload shows at once.
const rereadEvery = 2 * time.Second

// configuration is the broker's, as a source. It is no evidence by itself, and never fails: what is wrong with it is a gap.
type configuration struct {
	run     *Run
	source  *evidence.Source
	refresh func() broker.Config
}

func openConfig(r *Run) (source, error) {
	if r.config.Endpoint == nil && len(r.config.openers()) == 1 {
		return nil, settingError{errors.New("a broker's configuration names no clients; give the broker's URL or its log too")}
	}
	c := &configuration{run: r, source: r.store.Source("configuration", evidence.Poll)}
	c.refresh = sysreader.WatchConfig(c.source, *r.config.Config)
	return c, nil
}

// Load goes by the file's limits and mount points even if it is not known to be in force, as they only call for care.
func (c *configuration) Load(context.Context) error {
	config := c.refresh()
	e := &c.run.config
	var listeners []broker.ConfigListener
	if e.Endpoint != nil {
		listeners = listenersAt(config, e.Endpoint.URL.Port())
		endpoint := *e.Endpoint
		endpoint.FreeSlots = func() int { return c.freeSlots(config, listeners) }
		e.Endpoint = &endpoint
	} else if e.Sniff != "" || len(e.Pcaps) > 0 {
		listeners = config.Listeners
	}
	if i := slices.IndexFunc(listeners, func(l broker.ConfigListener) bool { return l.MountPoint != "" }); i >= 0 {
		c.source.Gap(model.Gap{
			Code: model.SourceOmits, Subject: "mount_point", Affects: model.Traffic,
			Cause: "the listener on port " + strconv.Itoa(int(listeners[i].Port)) +
				" has a mount_point, so its topics cannot be compared with the broker's filters; audit through a listener that has none",
		})
	}
	return nil
}

// listenersAt is those that a port may lead to. Behind a port mapping, that is any.
func listenersAt(config broker.Config, port string) []broker.ConfigListener {
	at := slices.DeleteFunc(slices.Clone(config.Listeners), func(l broker.ConfigListener) bool { return strconv.Itoa(int(l.Port)) != port })
	if len(at) == 0 {
		return config.Listeners
	}
	return at
}

// freeSlots is how many more connections some listeners would all take.
func (c *configuration) freeSlots(config broker.Config, listeners []broker.ConfigListener) int {
	free := math.MaxInt
	if config.MaxConnections > 0 {
		free = config.MaxConnections - c.connections(config.Listeners...)
	}
	for _, l := range listeners {
		if l.MaxConnections > 0 {
			free = min(free, l.MaxConnections-c.connections(l))
		}
	}
	return free
}

// connections asks the kernel where it can. Otherwise it takes all the broker's clients to be on these listeners.
func (c *configuration) connections(listeners ...broker.ConfigListener) (sum int) {
	for _, l := range listeners {
		n, err := c.run.config.Config.Connections(l.Port)
		if err != nil {
			return c.connectedClients()
		}
		sum += n
	}
	return sum
}

func (c *configuration) connectedClients() (n int) {
	store := c.run.store
	store.EachClient(func(s *model.Session, _ []*model.Holding) {
		if !s.Offline() && !s.Gone {
			n++
		}
	})
	return max(n, int(store.Broker().Counters[model.StatConnected]))
}

func (c *configuration) Follow(ctx context.Context) {
	every(ctx, rereadEvery, 100, func() { c.refresh() })
	c.refresh()
}

func (*configuration) Close() {}
