// Package config works out the settings of a run: flags over the environment over
// the policy over discovery and the defaults. It also knows which files a run must not write over.
package config

import (
	"os"
	"slices"

	"mqttaudit/internal/history"
	"mqttaudit/internal/policy"
	"mqttaudit/rates"
)

// The environment variables.
const (
	PasswordVariable        = "MQTTAUDIT_PASSWORD"
	APIUsernameVariable     = "MQTTAUDIT_API_USERNAME"
	APIPasswordVariable     = "MQTTAUDIT_API_PASSWORD"
	ComparePasswordVariable = "MQTTAUDIT_COMPARE_PASSWORD"
)

// Settings is the policy's keys, and the passwords, which a policy cannot hold.
// policy.Settings explains the tags.
type Settings struct {
	policy.Settings
	Password    string `choice:"password"`
	APIPassword string `choice:"api password"`
}

// Options is what the command line says.
type Options struct {
	// Flags has the URL argument as its Broker.
	Flags policy.Settings
	// Switches names the true-or-false flags that were given, so that --insecure=false counts.
	Switches   []string
	PolicyFile PolicyFile
	// Policy, if set, is used in place of what PolicyFile holds.
	Policy *policy.Policy
	Notice func(format string, args ...any)
}

// Config is the settings in force. Its paths are relative to the working folder.
type Config struct {
	Settings
	Policy     *policy.Policy
	PolicyFile PolicyFile
	Inputs     Inputs
	// Found is nil until Discover finds a broker.
	Found *Discovery

	notice func(format string, args ...any)
}

// Load reads the policy and the environment, and combines them with the flags.
func Load(o Options) (*Config, error) {
	site := o.Policy
	if site == nil {
		var err error
		site, err = o.PolicyFile.Load()
		if err != nil {
			return nil, err
		}
	}
	settings, otherHosts := merge(
		layer{name: "the command line", Settings: Settings{Settings: o.Flags}, switches: o.Switches},
		environment(),
		o.PolicyFile.layer(site),
		defaults(),
	)
	for _, name := range otherHosts {
		o.Notice("%s's broker is another host, so its login and evidence are not used", name)
	}
	return &Config{
		Settings:   settings,
		Policy:     site,
		PolicyFile: o.PolicyFile,
		Inputs:     slices.Concat(o.PolicyFile.Inputs(site), FlagInputs(o.Flags)),
		notice:     o.Notice,
	}, nil
}

func environment() layer {
	l := layer{name: "the environment", anyServer: true}
	l.Password = os.Getenv(PasswordVariable)
	l.APIUsername = os.Getenv(APIUsernameVariable)
	l.APIPassword = os.Getenv(APIPasswordVariable)
	return l
}

func (f PolicyFile) layer(site *policy.Policy) layer {
	l := layer{name: "the policy", Settings: Settings{Settings: site.Settings}}
	for _, k := range keys {
		k.mapPaths(&l.Settings, f.Resolve)
	}
	return l
}

func defaults() layer {
	l := layer{name: "the defaults"}
	l.Protocol = "auto"
	l.MaxTopics = rates.DefaultMaxTopics
	l.HistoryRetention = policy.Duration(history.DefaultRetention)
	return l
}
