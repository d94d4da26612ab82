package access

import "fmt"

const (
	// MaxSize is the largest file of rules that is read, in bytes.
	MaxSize = 64 << 20
	// maxEntries is the most lines with a rule or a login, topics of EMQX's rules, or objects of a JSON file.
	maxEntries = 1_000_000
	// maxRoles is the most that a login may have, with those of its groups. Each is tried for every answer.
	maxRoles = 1000
	// maxShapes is the most ways in which levels may hold %c or %u. Each of those is tried too.
	maxShapes = 200
)

var (
	errEntries = fmt.Errorf("the file has more than the limit of %d entries", maxEntries)
	errShapes  = fmt.Errorf("the file puts %%c or %%u into a level in more than %d ways, which is the limit", maxShapes)
)

func checkSize(name string, data []byte) error {
	if len(data) > MaxSize {
		return &SyntaxError{File: name, Cause: fmt.Sprintf("the file is larger than the limit of %d MiB", MaxSize>>20)}
	}
	return nil
}

func (r *Rules) checkRoles(*dynsecFile) error {
	for _, name := range r.Users() {
		l := r.logins[name]
		roles := len(l.roles)
		for _, g := range l.groups {
			roles += len(g.roles)
		}
		if roles > maxRoles {
			return fmt.Errorf("the login %q has more than %d roles, which is the limit", name, maxRoles)
		}
	}
	return nil
}
