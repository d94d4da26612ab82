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
	return func(m *app, _ string) tea.Cmd {
		f(m)
		return nil
	}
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
	return slices.Concat(movingKeys(), topicKeys(), paneKeys(), filterKeys(), generalKeys())
}

func movingKeys() []binding {
	return []binding{
		{
			keys: []string{"esc"}, label: "esc", help: "go back, or clear the search", hint: "back",
			on: func(m *app) bool { return m.page != nil || m.pane().search() != "" },
			do: just((*app).back),
		},
		{
			keys: []string{"up", "k", "down", "j"}, label: "↑ ↓ k j", help: "move",
			do: (*app).move,
		},
		{
			keys: []string{"pgup", "ctrl+u", "pgdown", "ctrl+d"}, label: "pgup pgdn", help: "move a screen",
			do: (*app).move,
		},
		{
			keys: []string{"home", "g", "end", "G"}, label: "g G", help: "go to the first or the last",
			do: (*app).move,
		},
	}
}

func topicKeys() []binding {
	return []binding{
		{
			keys: []string{"space"}, label: "space", help: "topics: open or close a branch", hint: "open",
			on: inTopics, do: just(func(m *app) { m.topics.toggle() }),
		},
		{
			keys: []string{"right", "l"}, label: "→ l", help: "topics: open, or step in",
			on: inTopics, do: just(func(m *app) { m.topics.expand() }),
		},
		{
			keys: []string{"left", "h"}, label: "← h", help: "topics: close, or step out",
			on: inTopics, do: just(func(m *app) { m.topics.collapse() }),
		},
		{
			keys: []string{"t"}, label: "t", help: "topics: rates over 10s, 1m, 15m or the run", hint: "window",
			on: inTopics, do: just(func(m *app) { m.topics.nextWindow() }),
		},
	}
}

func paneKeys() []binding {
	return []binding{
		{
			keys: []string{"tab", "shift+tab"}, label: "tab", help: "next pane; shift+tab for the previous", hint: "pane",
			on: started, do: (*app).switchPane,
		},
		{
			keys: []string{"1", "2", "3", "4", "5"}, label: "1-5", help: "go to a pane",
			on: started, do: (*app).switchPane,
		},
		{
			keys: []string{"enter"}, label: "enter", help: "show the selected row in full", hint: "detail",
			on: inList, do: just(func(m *app) { m.page = m.pane().inspect() }),
		},
		{
			keys: []string{"/"}, label: "/", help: "search this pane", hint: "search",
			on: inPane, do: just((*app).askSearch),
		},
		{
			keys: []string{"s"}, label: "s", help: "sort by the next order", hint: "sort",
			on: inList, do: just(func(m *app) { m.pane().(sortable).nextSort() }),
		},
		{
			keys: []string{"S"}, label: "S", help: "reverse the order",
			on: inList, do: just(func(m *app) { m.pane().(sortable).reverseSort() }),
		},
	}
}

func filterKeys() []binding {
	return []binding{
		{
			keys: []string{"a"}, label: "a", help: "approve the selected wildcard or client in the policy", hint: "approve",
			on: func(m *app) bool { return inPane(m) && m.Approve != nil && m.candidate() != nil },
			do: just((*app).askApproval),
		},
		{
			keys: []string{"w"}, label: "w", help: "why does the selected client receive nothing? With none selected, as W", hint: "why",
			on: func(m *app) bool { return inPane(m) && m.Why != nil },
			do: (*app).why,
		},
		{
			keys: []string{"W"}, label: "W", help: "why does a filter receive nothing? Takes the selected one, or one that you type",
			on: func(m *app) bool { return inPane(m) && m.Why != nil },
			do: just((*app).askWhy),
		},
		{
			keys: []string{"f"}, label: "f", help: "size a filter, live", hint: "size",
			on: func(m *app) bool { return inPane(m) && m.Size != nil },
			do: just((*app).askSize),
		},
		{
			keys: []string{"v"}, label: "v", help: "topics: view the next payload; it is never stored", hint: "view",
			on: func(m *app) bool { return inTopics(m) && m.Peek != nil && m.selectedFilter() != "" },
			do: (*app).peek,
		},
	}
}

func generalKeys() []binding {
	return []binding{
		{
			keys: []string{"p"}, label: "p", help: "pause or resume the screen; the audit carries on", hint: "pause",
			on: started, do: just(func(m *app) { m.paused = !m.paused }),
		},
		{
			keys: []string{"e"}, label: "e", help: "export the result on screen to a file", hint: "export",
			on: func(m *app) bool { return started(m) && m.Export != nil },
			do: just((*app).askExport),
		},
		{
			keys: []string{"?"}, label: "?", help: "this help",
			do: just((*app).toggleHelp),
		},
		{
			keys: []string{"q"}, label: "q ctrl+c", help: "quit",
			do: func(*app, string) tea.Cmd { return tea.Quit },
		},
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
