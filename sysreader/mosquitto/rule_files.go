package mosquitto

import (
	"os"

	"mqttaudit/internal/access"
	"mqttaudit/sysreader/broker"
)

// ruleFile is a file of access rules, as it was when it last changed.
type ruleFile struct {
	place broker.ConfigPlace
	name  string
	// byHand is set if the user named it, so that its content tells its kind.
	byHand bool
	kind   broker.CheckKind
	// dialect is the broker's, for an ACL file that the user named.
	dialect access.Dialect

	entry broker.Entry
	rules *access.Rules // nil if there is an err
	err   error
}

// refresh parses the file again if it has changed.
func (f *ruleFile) refresh() {
	entry, err := f.place.Stat(f.name)
	if err == nil && f.isStill(entry) {
		return
	}
	f.entry, f.rules, f.err = entry, nil, err
	if err == nil {
		f.rules, f.err = f.parse()
	}
}

func (f *ruleFile) isStill(now broker.Entry) bool {
	was := f.entry
	return os.SameFile(was.FileInfo, now.FileInfo) && was.Size() == now.Size() && was.ModTime().Equal(now.ModTime()) && was.Changed.Equal(now.Changed)
}

func (f *ruleFile) parse() (*access.Rules, error) {
	data, err := f.place.ReadFile(f.name, access.MaxSize)
	if err != nil {
		return nil, err
	}
	if f.byHand {
		f.kind = broker.ACLFile
		if access.FormatOf(data) == access.DynamicSecurity {
			f.kind = broker.DynamicSecurity
		}
	}
	if f.kind == broker.DynamicSecurity {
		return access.ParseDynamicSecurity(f.name, data)
	}
	if f.byHand {
		return f.dialect.Parse(f.name, data)
	}
	return access.ParseACL(f.name, data)
}

// readAs has the next refresh parse the file anew, if it was read as another broker does.
func (f *ruleFile) readAs(dialect access.Dialect) {
	if dialect != f.dialect {
		f.dialect, f.entry = dialect, broker.Entry{}
	}
}
