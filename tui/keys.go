package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"
)

// binding is a key. The one table of them drives the keys, the footer and the help.
type binding struct {
	keys []string
	// label and help make its line in the help, and hint its word in the footer.
	label, help, hint string
	// on reports whether it applies just now; nil is always.
	on func(m *app) bool
	do func(m *app, key string) tea.Cmd
}

func (b *binding) applies(m *app) bool { return b.on == nil || b.on(m) }

// just adapts an action that starts no command.
func just(f func(m *app)) func(*app, string) tea.Cmd {
	return func(m *app, _ string) tea.Cmd { f(m); return nil }
}

func started(m *app) bool  { return m.result != nil }
func inPane(m *app) bool   { return started(m) && m.page == nil }
func inTopics(m *app) bool { return inPane(m) && m.pane() == pane(m.topics) }

func inList(m *app) bool {
	_, ok := m.pane().(sortable)
	return ok && inPane(m)
}

// bindings is in the footer's order, which drops the last hints first.
func bindings() []binding {
	return []binding{
		{[]string{"esc"}, "esc", "go back, or clear the search", "back",
			func(m *app) bool { return m.page != nil || m.pane().search() != "" }, just((*app).back)},
		{[]string{"up", "k", "down", "j"}, "↑ ↓ k j", "move", "", nil, (*app).move},
		{[]string{"pgup", "ctrl+u", "pgdown", "ctrl+d"}, "pgup pgdn", "move a screen", "", nil, (*app).move},
		{[]string{"home", "g", "end", "G"}, "g G", "go to the first or the last", "", nil, (*app).move},
		{[]string{"space"}, "space", "topics: open or close a branch", "open", inTopics, just(func(m *app) { m.topics.toggle() })},
		{[]string{"right", "l"}, "→ l", "topics: open, or step in", "", inTopics, just(func(m *app) { m.topics.expand() })},
		{[]string{"left", "h"}, "← h", "topics: close, or step out", "", inTopics, just(func(m *app) { m.topics.collapse() })},
		{[]string{"t"}, "t", "topics: rates over 10s, 1m, 15m or the run", "window", inTopics, just(func(m *app) { m.topics.nextWindow() })},
		{[]string{"tab", "shift+tab"}, "tab", "next pane; shift+tab for the previous", "pane", started, (*app).switchPane},
		{[]string{"1", "2", "3", "4", "5"}, "1-5", "go to a pane", "", started, (*app).switchPane},
		{[]string{"enter"}, "enter", "show the selected row in full", "detail", inList, just(func(m *app) { m.page = m.pane().inspect() })},
		{[]string{"/"}, "/", "search this pane", "search", inPane, just((*app).askSearch)},
		{[]string{"s"}, "s", "sort by the next order", "sort", inList, just(func(m *app) { m.pane().(sortable).nextSort() })},
		{[]string{"S"}, "S", "reverse the order", "", inList, just(func(m *app) { m.pane().(sortable).reverseSort() })},
		{[]string{"a"}, "a", "approve the selected wildcard or client in the policy", "approve",
			func(m *app) bool { return inPane(m) && m.Approve != nil && m.candidate() != nil }, just((*app).askApproval)},
		{[]string{"w"}, "w", "why does a filter receive nothing? Takes the selected one, or one that you type", "why",
			func(m *app) bool { return inPane(m) && m.Why != nil }, just((*app).askWhy)},
		{[]string{"f"}, "f", "size a filter, live", "size", func(m *app) bool { return inPane(m) && m.Size != nil }, just((*app).askSize)},
		{[]string{"v"}, "v", "topics: view the next payload; it is never stored", "view",
			func(m *app) bool { return inTopics(m) && m.Peek != nil && m.selectedFilter() != "" }, (*app).peek},
		{[]string{"p"}, "p", "pause or resume the screen; the audit carries on", "pause", started, just(func(m *app) { m.paused = !m.paused })},
		{[]string{"e"}, "e", "export the result on screen to a file", "export",
			func(m *app) bool { return started(m) && m.Export != nil }, just((*app).askExport)},
		{[]string{"?"}, "?", "this help", "", nil, just((*app).toggleHelp)},
		{[]string{"q"}, "q ctrl+c", "quit", "", nil, func(*app, string) tea.Cmd { return tea.Quit }},
	}
}

func (m *app) press(msg tea.KeyPressMsg) tea.Cmd {
	key := msg.String()
	m.notice = span{}
	switch {
	case key == "ctrl+c":
		return tea.Quit
	case m.prompt != nil:
		return m.answer(msg)
	}
	for _, b := range bindings() {
		if slices.Contains(b.keys, key) && b.applies(m) {
			return b.do(m, key)
		}
	}
	return nil
}

func (m *app) move(key string) tea.Cmd {
	screen := max(m.height/2, 1) // a list has about half of the height
	rows := map[string]int{
		"up": -1, "k": -1, "pgup": -screen, "ctrl+u": -screen, "home": -farthest, "g": -farthest,
		"down": 1, "j": 1, "pgdown": screen, "ctrl+d": screen, "end": farthest, "G": farthest,
	}[key]
	if m.page != nil {
		m.page.move(rows)
	} else {
		m.pane().move(rows)
	}
	return nil
}

func (m *app) switchPane(key string) tea.Cmd {
	switch n := len(m.panes); key {
	case "tab":
		m.active = (m.active + 1) % n
	case "shift+tab":
		m.active = (m.active + n - 1) % n
	default:
		m.active = int(key[0] - '1')
	}
	m.page = nil
	return nil
}

func (m *app) back() {
	if m.page != nil {
		m.page = nil
	} else {
		m.pane().setSearch("")
	}
}

func (m *app) askSearch() {
	m.ask(prompt{label: "Search", hint: "enter keeps it", change: m.pane().setSearch}, m.pane().search())
}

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
