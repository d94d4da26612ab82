package broker

import (
	"slices"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
)

// Config is a broker's configuration as it is on disk, with the defaults filled in.
// It holds no secret. Its paths are as the broker names them, for a ConfigPlace to open.
type Config struct {
	// Files is those that were read, the main one first.
	Files, IncludeDirs []string
	// Changed is when any of those last changed, and LastChanged which. It is zero where that is not recorded.
	Changed     time.Time
	LastChanged string

	// Listeners is empty if the broker takes its port from its command line, or uses the default.
	Listeners []ConfigListener
	// PerListenerSettings is set if each listener has Security of its own.
	PerListenerSettings bool
	// MaxConnections limits all listeners together; zero is no limit.
	MaxConnections int
	Security
	// Gates says which access rules apply on each listener.
	Gates               []Gate
	Plugins             []string
	DynamicSecurityFile string
	// CanRefuse is set if a plugin can refuse a subscribe, and PluginSaves if one may keep sessions over a restart.
	CanRefuse, PluginSaves bool

	Log         LogConfig
	Persistence bool
	// PersistenceFile is set with Persistence.
	PersistenceFile string
	Bridges         []Bridge

	SysInterval        time.Duration
	UpgradeOutgoingQoS bool
	// These limit each client's queue; zero is no limit.
	MaxInflightMessages, MaxQueuedMessages, MaxQueuedBytes int
}

// Security is who may connect, and what they may do.
type Security struct {
	AllowAnonymous bool
	ACLFile        string
	PasswordFile   string
}

// ConfigListener is one place where a broker takes connections.
type ConfigListener struct {
	// Port is zero for a Unix socket, whose path is then the Address.
	Port uint16
	// Address is what it is bound to; empty for every address.
	Address string
	// WebSocket is MQTT over that, and HTTP no MQTT at all.
	WebSocket, HTTP bool
	// Path is a WebSocket's, if it has one. API is set if the HTTP is an admin API.
	Path string
	API  bool
	// Proxied is set if it takes only connections that start with a proxy's header.
	Proxied bool
	// TLS is set with a CertFile, or with pre-shared keys.
	TLS                bool
	CertFile, CAFile   string
	RequireCertificate bool
	// MountPoint goes before every topic and filter of its clients.
	MountPoint string
	// MaxConnections is zero if there is no limit.
	MaxConnections int
	// Security is what holds for this listener, whether its own or the broker's.
	Security
}

// LogConfig is what a broker logs, and where.
type LogConfig struct {
	// Destinations and Types are in the broker's words, such as "stderr" and "subscribe", with "all" spelled out.
	Destinations, Types []string
	// These are set if no line names any.
	DefaultDestinations, DefaultTypes bool
	File                              string
	// Numbered is set if the log is File.1, File.2 and so on, which are written in turn.
	Numbered bool
	// ConnectionMessages is false if connects are left out, whatever the Types.
	ConnectionMessages bool
	Timestamps         bool
	// TimestampFormat is for strftime, in the broker's time zone; empty for seconds since 1970.
	TimestampFormat string
}

// GoesTo reports whether the log has a destination.
func (l LogConfig) GoesTo(destination string) bool {
	return slices.Contains(l.Destinations, destination)
}

// Has reports whether a log type is on.
func (l LogConfig) Has(logType string) bool { return slices.Contains(l.Types, logType) }

// Bridge is a connection that the broker makes to another.
type Bridge struct {
	evidence.BridgeSetup
	// Changed is when its file last did, or the main file, which includes that.
	Changed time.Time
}

// Summary is what a result tells of the configuration.
func (c *Config) Summary(inForce bool) *model.BrokerConfig {
	summary := &model.BrokerConfig{
		IncludeDirs: c.IncludeDirs, ACLFile: c.ACLFile, PasswordFile: c.PasswordFile, InForce: inForce,
		LogDestinations: c.Log.Destinations, DefaultLogDestinations: c.Log.DefaultDestinations, LogFile: c.Log.File,
		LogTypes: c.Log.Types, DefaultLogTypes: c.Log.DefaultTypes, ConnectionMessages: c.Log.ConnectionMessages,
		CanRefuse: c.CanRefuse, Persistence: c.Persistence,
		SysInterval: int(c.SysInterval.Seconds()), UpgradeOutgoingQoS: c.UpgradeOutgoingQoS,
	}
	if len(c.Files) > 0 {
		summary.File = c.Files[0]
	}
	return summary
}
