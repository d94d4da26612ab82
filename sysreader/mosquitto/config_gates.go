package mosquitto

import (
	"slices"

	"mqttaudit/sysreader/broker"
)

// pluginSection is a plugin, and the file of rules that its options name.
type pluginSection struct {
	library, rules string
}

// checkSection is the access checks that the lines for one listener, or for all, ask for.
type checkSection struct {
	plugins []*pluginSection
	aclFile string
}

// setChecks takes the lines that say which access rules apply.
func (f *configFile) setChecks(option, value string) bool {
	section := &f.global
	if f.config.PerListenerSettings {
		section = &f.listener.checks
	}
	switch option {
	case "acl_file":
		section.aclFile = value
		f.security().ACLFile = value
	case "plugin", "auth_plugin":
		section.plugins = append(section.plugins, f.addPlugin("", value))
	case "global_plugin":
		f.global.plugins = append(f.global.plugins, f.addPlugin("", value))
	case "plugin_load":
		f.addPlugin(firstWord(value))
	case "plugin_use":
		if p := f.named[value]; p != nil {
			f.listener.checks.plugins = append(f.listener.checks.plugins, p)
		}
	case "plugin_opt_config_file", "auth_opt_config_file":
		if f.plugin.is(dynamicSecurityPlugin) {
			f.plugin.rules, f.config.DynamicSecurityFile = value, value
		}
	case "plugin_opt_acl_file":
		if f.plugin.is(aclPlugin) {
			f.plugin.rules, f.security().ACLFile = value, value
		}
	case "use_identity_as_username":
		return parseBool(value, &f.listener.gate.CommonNameIsUser)
	case "use_subject_as_username":
		return parseBool(value, &f.listener.gate.SubjectIsUser)
	case "use_username_as_clientid":
		return parseBool(value, &f.listener.gate.UserIsID)
	}
	return true
}

func (f *configFile) addPlugin(name, library string) *pluginSection {
	f.plugin = &pluginSection{library: library}
	f.named[name] = f.plugin
	c := &f.config
	c.Plugins = append(c.Plugins, library)
	c.CanRefuse = c.CanRefuse || pluginRefuses(library)
	c.PluginSaves = c.PluginSaves || pluginSaves(library)
	return f.plugin
}

func (p *pluginSection) is(name string) bool { return p != nil && pluginName(p.library) == name }

// gates has one for each listener that takes MQTT, or one for the default listener.
func (r *configReader) gates() (gates []broker.Gate) {
	listeners := r.listeners
	if listeners == nil {
		listeners = []*listenerSection{&r.unnamed}
	}
	for _, l := range listeners {
		if l.HTTP {
			continue
		}
		gate := l.gate
		gate.Port, gate.MountPoint = l.Port, l.MountPoint
		gate.Checks = slices.Concat(r.global.list(), l.checks.list())
		// An ACL file decides every case, so nothing after it is asked.
		if last := slices.IndexFunc(gate.Checks, func(c broker.Check) bool { return c.Kind == broker.ACLFile }); last >= 0 {
			gate.Checks = gate.Checks[:last+1]
		}
		gates = append(gates, gate)
	}
	return gates
}

// list is in Mosquitto's order: the plugins, and then the acl_file.
func (s *checkSection) list() (checks []broker.Check) {
	for _, p := range s.plugins {
		switch {
		case p.is(aclPlugin) && p.rules != "":
			checks = append(checks, broker.Check{Kind: broker.ACLFile, File: p.rules})
		case p.is(dynamicSecurityPlugin) && p.rules != "":
			checks = append(checks, broker.Check{Kind: broker.DynamicSecurity, File: p.rules})
		case pluginChecksAccess(p.library):
			checks = append(checks, broker.Check{Kind: broker.OtherPlugin, File: p.library})
		}
	}
	if s.aclFile != "" {
		checks = append(checks, broker.Check{Kind: broker.ACLFile, File: s.aclFile})
	}
	return checks
}
