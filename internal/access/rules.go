package access

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// Action is what a rule allows or denies.
type Action uint8

// The actions. A client may be allowed to subscribe to a filter, and yet not to read its topics.
const (
	Subscribe Action = iota
	Read
	Write
	actions // how many there are
)

// Format is the kind of file that rules came from.
type Format string

// The formats. That of Open is empty.
const (
	ACLFile         Format = "acl_file"
	DynamicSecurity Format = "dynamic-security"
	EMQX            Format = "emqx"
)

// Rules is a broker's access rules. It never changes, and is safe for concurrent use.
//
// Both formats come to one model. A login has roles, in order; a role has rules, in order; the first rule that
// matches decides. In an ACL file, a user's lines are one role, and the patterns are another that everyone has.
type Rules struct {
	file   string
	format Format
	logins map[string]*login // the anonymous one is under ""
	roles  map[string]*role  // dynamic security's
	// patterns is nil if an ACL file has none.
	patterns *role
	// vetoes, if set, is denies that outrank all else.
	vetoes  *role
	dialect Dialect
	// clauses is set for a source of EMQX's. A Chain makes each client's roles from them.
	clauses *clauses
	// byDefault is what is allowed when no rule matches.
	byDefault [actions]bool
	names     *names
	// since21 is set for Mosquitto 2.1 and later.
	since21 bool
	// usesID and usesUser are set if a rule has %c or %u; boundToID, if a login works with only one client ID.
	usesID, usesUser, boundToID bool
	shapes                      []shape
}

// login is the entry of one user name.
type login struct {
	line     Line
	roles    []*role
	groups   []*group
	disabled bool
	clientID string // if set, the only one that may use the login
	// topPriority is the highest among its own roles.
	topPriority int
}

type group struct{ roles []*role }

// Open returns the rules of a broker that has none: everything is allowed.
func Open() *Rules { return &Rules{} }

// Parse reads a file of any format, which it tells by the content.
func Parse(name string, data []byte) (*Rules, error) {
	switch FormatOf(data) {
	case DynamicSecurity:
		return ParseDynamicSecurity(name, data)
	case EMQX:
		return ParseACLConf(name, data)
	default:
		return ParseACL(name, data)
	}
}

// FormatOf takes a file that starts like JSON for dynamic security's, and one that starts like Erlang for EMQX's.
func FormatOf(data []byte) Format {
	if startsLikeACLConf.Match(data) {
		return EMQX
	}
	if bytes.HasPrefix(bytes.TrimLeft(data, "\ufeff \t\r\n"), []byte("{")) {
		return DynamicSecurity
	}
	return ACLFile
}

// File is the name of the file that the rules came from.
func (r *Rules) File() string { return r.file }

// OnVersion returns the rules as a version of Mosquitto, such as "2.1.2", applies them. Until it is called,
// and for a version that it cannot read, they are applied as 2.0 does.
func (r *Rules) OnVersion(version string) *Rules {
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	on := *r
	on.since21 = r.dialect == FlashMQ || err == nil && slices.Compare([]int{major, minor}, []int{2, 1}) >= 0
	return &on
}

// Format tells which kind of file the rules came from.
func (r *Rules) Format() Format { return r.format }

// VariesByUser reports whether an answer can depend on the user name. Only Open's cannot: even an ACL file of
// nothing but patterns shuts out a name with + or # in it.
func (r *Rules) VariesByUser() bool { return r.format != "" }

// VariesByClientID reports whether an answer can depend on the client ID.
func (r *Rules) VariesByClientID() bool {
	return r.patterns != nil || r.boundToID || r.usesID && r.since21
}

// Subscribe answers whether the broker grants a filter, as it was sent: with its $share/GROUP/.
func (r *Rules) Subscribe(who Who, filter string) Answer { return r.For(who).Subscribe(filter) }

// Read answers how much of a topic or filter the client may be sent. The path has no share prefix.
func (r *Rules) Read(who Who, path string) Answer { return r.For(who).Read(path) }

// Write answers how much of a topic or filter the client may publish to.
func (r *Rules) Write(who Who, path string) Answer { return r.For(who).Write(path) }

// SyntaxError is why a file cannot be read as rules. It quotes nothing of the file, which may hold secrets.
type SyntaxError struct {
	File string
	// Line is zero if the cause is not on one line.
	Line  int
	Cause string
}

func (e *SyntaxError) Error() string {
	return Line{File: e.File, Number: e.Line, Text: e.Cause}.String()
}

// notePlaceholders records that a rule's path may depend on the client.
func (r *Rules) notePlaceholders(ru *rule) error {
	id, user := strings.Contains(ru.path, "%c"), strings.Contains(ru.path, "%u")
	ru.template = id || user
	r.usesID = r.usesID || id
	r.usesUser = r.usesUser || user
	if !ru.template {
		return nil
	}
	for level := range strings.SplitSeq(ru.path, "/") {
		if s, found := shapeOf(level); found && !slices.Contains(r.shapes, s) {
			r.shapes = append(r.shapes, s)
		}
	}
	if len(r.shapes) > maxShapes {
		return errShapes
	}
	return nil
}
