package tui

func (m *app) toggleHelp() {
	const title = "Help"
	if m.page != nil && m.page.title == title {
		m.page = nil
	} else {
		m.page = &page{title: title, content: help}
	}
}

func help() (d doc) {
	d.section("Keys")
	for _, b := range bindings() {
		d = append(d, entry{span{b.label, strong}, span{b.help, plain}})
	}
	d.section("Marks")
	for _, mark := range [][2]string{
		{"~120", "an estimate: the measured traffic that the filter matches"},
		{"≥120", "a lower bound: the filter reaches past the measured branches, or is older than the evidence"},
		{"?", "unknown; after a role, guessed from the client's ID"},
		{"✓ owner", "a valid approval in the policy covers the subscription"},
		{"dimmed", "the auditor's own connections and subscriptions"},
	} {
		d = append(d, entry{span{mark[0], strong}, span{mark[1], plain}})
	}
	return d
}

func (m *app) footer() line {
	switch {
	case m.prompt != nil:
		return m.prompt.draw(m.width)
	case m.notice.text != "":
		return line{spaces(1), m.notice}
	}
	hint := func(key, word string) line { return line{{" " + key, strong}, {" " + word + " ", dim}} }
	var left line
	right := append(hint("?", "help"), hint("q", "quit")...)
	for _, b := range bindings() {
		if b.hint == "" || !b.applies(m) {
			continue
		}
		next := hint(b.label, b.hint)
		if left.width()+next.width()+right.width() > m.width {
			break
		}
		left = append(left, next...)
	}
	return spread(left, right, m.width)
}
