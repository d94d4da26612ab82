package run

import (
	"context"
	"errors"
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
	if r.config.Endpoint == nil && !r.config.Any() {
		return nil, settingError{errors.New("a broker's configuration names no clients; give the broker's URL or its log too")}
	}
	c := &configuration{run: r, source: r.store.Source("configuration", evidence.Poll)}
	c.refresh = sysreader.WatchConfig(c.source, r.config.withRules(*r.config.Config))
	return c, nil
}

// Load goes by the file's limits and mount points even if it is not known to be in force, as they only call for care.
func (c *configuration) Load(context.Context) error {
	config := c.refresh()
	e := &c.run.config
	var listeners []broker.ConfigListener
	if e.Endpoint != nil {
		listeners = listenersAt(config, e.Endpoint.URL.Port())
		e.MindSlots(c.run.store)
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

func (c *configuration) Follow(ctx context.Context) {
	every(ctx, rereadEvery, 10, func() { c.refresh() })
	c.refresh()
}

func (*configuration) Close() {}
