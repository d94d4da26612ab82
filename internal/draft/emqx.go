package draft

import (
	"slices"
	"strings"

	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

var emqxActions = map[access.Action]string{access.Read: "subscribe", access.Write: "publish"}

// readsEMQX reports whether today's rules are EMQX's, and known.
func (s *site) readsEMQX() bool { return s.Result.Rules != nil && s.Result.Rules.Takes(access.EMQX) }

// emqxLogin is what a user name may do today, under any ID and from anywhere.
func (s *site) emqxLogin(user string) model.Login {
	list, _ := s.Result.Rules.LoginsOf(&model.Session{ID: access.AnyID, User: user, Anonymous: user == ""})
	return list[0]
}

// isConditional reports whether a rule for the whole login could give more than today, or take what a client has.
func (s *site) isConditional(l *login) bool {
	return s.emqxLogin(l.name).Cut || slices.ContainsFunc(l.members, func(m *member) bool {
		if m.session == nil {
			return false
		}
		list, known := s.Result.Rules.LoginsOf(m.session)
		return !known || list[0].When != ""
	})
}

// emqxEntries puts the grants with no holes first, so that no hole hides one.
func (s *site) emqxEntries(user string, a access.Action) []access.Entry {
	today := s.emqxLogin(user)
	var whole, holed []access.Entry
	entry := func(path string, allow bool) access.Entry {
		return access.Entry{Path: path, Allow: allow, Template: strings.Contains(path, access.AnyID)}
	}
	for _, g := range today.Grants(map[access.Action]model.Action{access.Read: model.Read, access.Write: model.Write}[a]) {
		if len(g.Except) == 0 {
			whole = append(whole, entry(g.Filter, true))
			continue
		}
		for _, hole := range g.Except {
			holed = append(holed, entry(hole, false))
		}
		holed = append(holed, entry(g.Filter, true))
	}
	return append(whole, holed...)
}

// writeEMQX writes rules to go above those in acl.conf. The first that matches decides, so what is kept needs none.
func (s *site) writeEMQX(d *Draft) {
	if !s.readsEMQX() || !s.Result.Coverage.Access.Complete {
		d.Notes = append(d.Notes, "Not all of EMQX's rules in force are known, so an allow here may grant what they deny. Keep their denies above the draft.")
	}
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
		f.line("{%s, {username, %s}, %s, [%s]}.", map[bool]string{true: "allow", false: "deny"}[allow], access.QuoteErlang(l.Name), emqxActions[a], topics)
	}
	rules := l.right(a).Rules
	for _, r := range rules {
		f.because(r.Reason)
		// EMQX matches a filter as if it were a topic, so a last + would let a # through.
		if open, plus := strings.CutSuffix("/"+r.Path, "/+"); plus && a == access.Read {
			wider := (open + "/#")[1:]
			if !slices.ContainsFunc(rules, func(other Rule) bool { return topic.Covers(other.Path, wider) }) {
				rule(false, "{eq, "+access.QuoteErlang(wider)+"}")
			}
		}
		path := r.Path
		if r.Template {
			path = strings.NewReplacer("%c", "${clientid}", "%u", "${username}").Replace(path)
		}
		rule(r.Allow, access.QuoteErlang(path))
	}
	f.because(l.noneReason(a))
	rule(false, `"#", "$SYS/#"`)
}
