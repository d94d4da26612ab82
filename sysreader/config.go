package sysreader

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"mqttaudit/internal/access"
	"mqttaudit/internal/evidence"
	"mqttaudit/sysreader/adminapi"
	"mqttaudit/sysreader/broker"
	"mqttaudit/sysreader/emqx"
	"mqttaudit/sysreader/mosquitto"
)

// Programs is the brokers that can be found on their machine.
var Programs = []*broker.Program{mosquitto.Program, emqx.Program}

// programAt goes by the file's name where no process tells.
func programAt(place broker.ConfigPlace) *broker.Program {
	named := func(p *broker.Program) bool { return p.ConfigName == filepath.Base(place.Path) }
	if i := slices.IndexFunc(Programs, named); i >= 0 && place.Program == nil {
		return Programs[i]
	}
	return cmp.Or(place.Program, mosquitto.Program)
}

// ReadConfig reads a broker's configuration with its includes. With an error it returns what
// could be read, which may lead to other evidence but is none itself. No error quotes a line.
func ReadConfig(place broker.ConfigPlace) (broker.Config, error) {
	return programAt(place).ReadConfig(place)
}

// HasOnlyRules reports whether a configuration proves nothing but access rules, and so is for a RulesWatch and not for WatchConfig.
func HasOnlyRules(place broker.ConfigPlace) bool { return programAt(place) != mosquitto.Program }

// WatchConfig returns a function that reads a broker's configuration, states to a Poll source what that
// proves or why it cannot, and returns what is on disk. The logs that are read later tell it of each reload.
func WatchConfig(source *evidence.Source, place broker.ConfigPlace) (refresh func() broker.Config) {
	return mosquitto.NewConfiguration(source, place).Refresh
}

// WatchRules is WatchConfig for a place that has only a file of access rules in Mosquitto's formats.
func WatchRules(source *evidence.Source, place broker.ConfigPlace) (refresh func()) {
	return mosquitto.WatchRules(source, place)
}

// RulesWatch states the access rules that a file, a configuration that HasOnlyRules, or an admin API gives.
type RulesWatch struct {
	Store *evidence.Store
	// Name is that of the source, which is made only if there is something to read.
	Name  string
	Place broker.ConfigPlace
	API   *APIOptions

	refresh func(context.Context)
}

// Refresh reads them again. What is wrong is a gap.
func (w *RulesWatch) Refresh(ctx context.Context) {
	if w.refresh == nil {
		w.refresh = w.choose()
	}
	if w.refresh != nil {
		w.refresh(ctx)
	}
}

// choose returns nil for as long as nothing shows whose rules they are.
func (w *RulesWatch) choose() func(context.Context) {
	var api *adminapi.Client
	if w.API != nil {
		api, _ = adminapi.NewClient(*w.API) // the API's own source reports a bad URL
	}
	copied, _ := broker.ConfigPlace{Path: w.Place.ACL}.ReadFile(w.Place.ACL, access.MaxSize)
	switch {
	case w.Place.Path != "", access.FormatOf(copied) == access.EMQX, w.Store.Broker().Product == emqx.Product.Name && (api != nil || w.Place.ACL != ""):
		return emqx.WatchRules(w.Store.Source(w.Name, evidence.Poll), w.Place, api)
	case w.Place.ACL != "":
		refresh := WatchRules(w.Store.Source(w.Name, evidence.Poll), w.Place)
		return func(context.Context) { refresh() }
	}
	return nil
}
