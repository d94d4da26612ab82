package broker

// Gate is how one listener decides what its clients may do.
type Gate struct {
	// Port is zero for a Unix socket, and for a listener that the configuration does not name.
	Port       uint16
	MountPoint string
	// CommonNameIsUser and SubjectIsUser take the user name from the client's certificate, and UserIsID the ID from that.
	CommonNameIsUser, SubjectIsUser, UserIsID bool
	// Checks is asked in order, until one decides. With none, everything is allowed.
	Checks []Check
}

// Check is one source of access rules.
type Check struct {
	Kind CheckKind
	// File has the rules. Of an OtherPlugin, it is the plugin itself.
	File string
}

// CheckKind is the format of a Check's rules.
type CheckKind int

// The kinds of check.
const (
	ACLFile CheckKind = iota
	DynamicSecurity
	OtherPlugin // its rules cannot be read
)
