package mosquitto

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"slices"

	"mqttaudit/internal/access"
	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/broker"
)

// rulebook follows the files of access rules that a configuration leads to.
type rulebook struct {
	place broker.ConfigPlace
	// files is those that the configuration names, and copy the one that the user did.
	files map[broker.Check]*ruleFile
	copy  *ruleFile
	// used is the files that the rules were made from, and plugin one whose rules cannot be read.
	used   []*ruleFile
	plugin string
	// rules stays the same value for as long as nothing changes. It is nil if none are known.
	rules evidence.Rules
	basis basis
}

func newRulebook(place broker.ConfigPlace) *rulebook {
	b := &rulebook{place: place, files: map[broker.Check]*ruleFile{}}
	if place.ACL != "" {
		b.copy = &ruleFile{place: broker.ConfigPlace{Path: place.ACL}, name: place.ACL, byHand: true}
	}
	return b
}

// basis is all that a set of rules is made from.
type basis struct {
	// The configuration's part; both are nil if it is not known.
	gates   []broker.Gate
	bridges []broker.Bridge
	version string
	parsed  []*access.Rules
}

func (a basis) equal(b basis) bool {
	return a.version == b.version && slices.Equal(a.parsed, b.parsed) && reflect.DeepEqual(a.gates, b.gates) && reflect.DeepEqual(a.bridges, b.bridges)
}

// read brings the rules up to date, for a configuration that is empty if it is not known.
func (b *rulebook) read(config broker.Config, version string) {
	b.used, b.plugin = nil, ""
	rules := &accessRules{auditor: b.place.Auditor, unconfigured: config.Gates == nil, version: version}
	rules.addBridges(config.Bridges)
	gates, replaced := config.Gates, broker.Check{}
	if b.copy != nil {
		b.copy.refresh()
		gates, replaced = b.placeCopy(gates)
	}
	for _, g := range gates {
		rules.gates = append(rules.gates, b.open(g, replaced, version))
	}
	maps.DeleteFunc(b.files, func(_ broker.Check, f *ruleFile) bool { return !slices.Contains(b.used, f) })
	now := basis{gates: config.Gates, bridges: config.Bridges, version: version}
	for _, f := range b.used {
		now.parsed = append(now.parsed, f.rules)
	}
	if now.equal(b.basis) {
		return
	}
	b.basis, b.rules = now, nil
	if slices.ContainsFunc(rules.gates, func(g gate) bool { return !g.unknown }) {
		b.rules = rules
	}
}

// placeCopy finds the check that the user's file stands for: the one of its name, or else the first of its kind.
// If there is neither, it stands for every listener's rules.
func (b *rulebook) placeCopy(gates []broker.Gate) ([]broker.Gate, broker.Check) {
	if check, found := checkFor(gates, b.copy.kind, b.copy.name); found {
		return gates, check
	}
	only := broker.Check{Kind: b.copy.kind}
	gates = slices.Clone(gates)
	if len(gates) == 0 {
		gates = []broker.Gate{{}}
	}
	for i := range gates {
		gates[i].Checks = []broker.Check{only}
	}
	return gates, only
}

func (b *rulebook) open(g broker.Gate, replaced broker.Check, version string) gate {
	opened := gate{Gate: g}
	for _, check := range g.Checks {
		if check.Kind == broker.OtherPlugin {
			b.plugin = cmp.Or(b.plugin, check.File)
			opened.unknown = true
			continue
		}
		f := b.file(check, b.copy != nil && check == replaced)
		if f.err != nil {
			opened.unknown = true
			continue
		}
		opened.rules = append(opened.rules, f.rules.OnVersion(version))
	}
	return opened
}

// file returns a check's file, up to date. A copy that is the broker's own file counts as that.
func (b *rulebook) file(check broker.Check, replaced bool) *ruleFile {
	f := b.files[check]
	switch {
	case replaced && !b.isCopy(check.File):
		f = b.copy
	case f == nil:
		f = &ruleFile{place: b.place, name: check.File, kind: check.Kind}
		b.files[check] = f
	}
	if !slices.Contains(b.used, f) {
		f.refresh()
		b.used = append(b.used, f)
	}
	return f
}

func (b *rulebook) isCopy(name string) bool {
	entry, err := b.place.Stat(name)
	return name != "" && err == nil && os.SameFile(entry.FileInfo, b.copy.entry.FileInfo)
}

// unknown says why some listener's rules are not known, or not known to be the broker's. It has no Code if they all are.
func (b *rulebook) unknown() model.Gap {
	for _, f := range b.used {
		switch {
		case errors.Is(f.err, fs.ErrPermission) && !f.byHand:
			return model.Gap{Code: model.NeedsRoot, Subject: f.name}
		case f.err != nil:
			return model.Gap{Code: model.RulesUnread, Subject: f.name, Cause: f.err.Error(), NamedByHand: f.byHand}
		}
	}
	switch {
	case b.plugin != "":
		return model.Gap{Code: model.RulesUnknown, Cause: "the plugin " + b.plugin + " may decide who reads what, and its rules cannot be read"}
	case slices.Contains(b.used, b.copy):
		return model.Gap{Code: model.RulesUnproven, Subject: b.copy.name}
	}
	return model.Gap{}
}

// editedSince names an ACL file that the broker did not read at a load. Dynamic security writes its own file, and never reloads it.
func (b *rulebook) editedSince(load moment) string {
	for _, f := range b.used {
		if f.kind == broker.ACLFile && !load.read(f.entry.Changed) {
			return f.name
		}
	}
	return ""
}
