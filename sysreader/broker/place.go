package broker

import "time"

// ConfigPlace is where a broker's configuration is.
type ConfigPlace struct {
	// Root is the broker's root folder as this process reaches it, and Dir its working folder below that.
	// An empty Root is this process's own. With an empty Dir, only Path may be relative.
	Root, Dir string
	// Path is the main file, as the broker names it; empty for a broker that has none.
	Path string
	// Program is the broker, if its process was found.
	Program *Program
	// ACL, if set, is a file of this process's own that stands for the broker's access rules, in any format.
	ACL string
	// Auditor is the certificate that the auditor logs in with, if any.
	Auditor Certificate
	// Started is when the broker's process did; zero if the file was named by hand.
	Started time.Time
	// PID is that process, or zero. It shows which plugins are loaded, which a reload does not change.
	PID int
	// Verbose is set if its command line turns every log type on.
	Verbose bool
}

// Certificate is the names in a client's certificate that a broker may take for its user name.
type Certificate struct{ CommonName, Subject string }
