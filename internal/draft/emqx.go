package draft

import (
	"fmt"
	"slices"
	"strings"

	"mqttaudit/internal/access"
	"mqttaudit/internal/topic"
)

var emqxActions = map[access.Action]string{access.Read: "subscribe", access.Write: "publish"}

// writeEMQX writes rules to go above those in acl.conf. The first that matches decides, so what is kept needs none.
func (s *site) writeEMQX(d *Draft) {
	d.Notes = append(d.Notes, "EMQX's own rules are not read, so an allow here may grant what they deny. Keep their denies above the draft.")
	f := &file{mark: "%%"}
	f.header(s.title(), d.Notes)
	for i := range d.Logins {
		l := &d.Logins[i]
		f.introduce(l)
		for _, a := range actions {
			if l.right(a).Kept != "" {
				f.because(l.keptReason(a))
			} else {
				s.writeEMQXRight(f, l, a)
			}
		}
	}
	d.Text = f.Bytes()
}

func (s *site) writeEMQXRight(f *file, l *Login, a access.Action) {
	rule := func(allow bool, topics string) {
		f.line("{%s, {username, %s}, %s, [%s]}.", map[bool]string{true: "allow", false: "deny"}[allow], erlang(l.Name), emqxActions[a], topics)
	}
	rules := l.right(a).Rules
	for _, r := range rules {
		f.because(r.Reason)
		// EMQX matches a filter as if it were a topic, so a last + would let a # through.
		if open, plus := strings.CutSuffix("/"+r.Path, "/+"); plus && a == access.Read {
			wider := (open + "/#")[1:]
			if !slices.ContainsFunc(rules, func(other Rule) bool { return topic.Covers(other.Path, wider) }) {
				rule(false, "{eq, "+erlang(wider)+"}")
			}
		}
		path := r.Path
		if r.Template {
			path = strings.NewReplacer("%c", "${clientid}", "%u", "${username}").Replace(path)
		}
		rule(r.Allow, erlang(path))
	}
	f.because(l.noneReason(a))
	rule(false, `"#", "$SYS/#"`)
}

// erlang quotes a string in ASCII, so that the file's encoding does not matter.
func erlang(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		case r < ' ' || r > '~':
			fmt.Fprintf(&b, `\x{%X}`, r)
		default:
			b.WriteRune(r)
		}
	}
	return `"` + b.String() + `"`
}
