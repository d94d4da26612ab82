package mosquitto

import (
	"slices"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/broker"
)

// readRules brings the access rules up to date, and says what they lack besides what the configuration does.
func (c *Configuration) readRules(inForce bool) model.Gap {
	config := c.config
	if c.err != nil { // the part that is missing may name other rules
		config = broker.Config{}
	}
	c.rulebook.read(config, c.source.Store().Broker().Version)
	gap := c.rulebook.unknown()
	if gap.Code == "" && inForce {
		gap = c.whyRulesNotInForce()
	}
	gap.Affects = model.Access
	return gap
}

func (c *Configuration) whyRulesNotInForce() model.Gap {
	editedSinceStart := !c.loads.start.read(c.changed())
	if editedSinceStart && c.plugins != nil && !slices.Equal(accessPlugins(c.plugins.files), accessPlugins(c.config.Plugins)) {
		return model.Gap{Code: model.RulesUnknown, Cause: "the broker has other plugins than " + c.place.Path + " names now, as a reload does not change them"}
	}
	if file := c.rulebook.editedSince(c.loads.last); file != "" {
		return model.Gap{Code: model.NotReloaded, Subject: file}
	}
	return model.Gap{}
}

// accessPlugins names those of some plugins that may check access, in order.
func accessPlugins(files []string) (names []string) {
	for _, file := range files {
		if pluginChecksAccess(file) {
			names = append(names, pluginName(file))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// WatchRules returns a function that states a file of access rules with no configuration. Nothing shows that they are in force.
func WatchRules(source *evidence.Source, place broker.ConfigPlace) (refresh func()) {
	book := newRulebook(place)
	var stated model.Gap
	return func() {
		running := source.Store().Broker()
		book.copy.readAs(running.ACLDialect)
		book.read(broker.Config{}, running.Version)
		source.Configure(evidence.Settings{Rules: book.rules})
		gap := book.unknown()
		gap.Affects = model.Access
		broker.ReplaceGap(source, &stated, gap)
	}
}
