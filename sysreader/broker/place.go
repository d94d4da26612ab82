package broker

import "time"

// ConfigPlace is where a broker's configuration is.
type ConfigPlace struct {
	// Root is the broker's root folder as this process reaches it, and Dir its working folder below that.
	Root, Dir string
	// Path is the main file, as the broker names it.
	Path string
	// ACL, if set, is a file of this process's own that stands for the acl_file.
	ACL string
	// Started is when the broker's process did; zero if the file was named by hand.
	Started time.Time
}
