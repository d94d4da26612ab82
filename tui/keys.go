package tui

import (
	"slices"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
)

// binding is a key. The one table of them drives the keys, the footer and the help.
type binding struct {
	key.Binding
	// hint is its word in the footer, if it has one.
	hint string
	// on reports whether it applies just now; nil is always.
	on func(m *app) bool
	do func(m *app, name string) tea.Cmd
}

// keys binds some keys, which have one line in the help.
func keys(label, help string, names ...string) key.Binding {
	return key.NewBinding(key.WithKeys(names...), key.WithHelp(label, help))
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
			Binding: keys("esc", "go back, or clear the search", "esc"), hint: "back",
			on: func(m *app) bool { return m.page != nil || m.pane().search() != "" },
			do: just((*app).back),
		},
		{
			Binding: keys("↑ ↓ k j", "move", "up", "k", "down", "j"),
			do:      (*app).move,
		},
		{
			Binding: keys("pgup pgdn", "move half a screen", "pgup", "ctrl+u", "pgdown", "ctrl+d"),
			do:      (*app).move,
		},
		{
			Binding: keys("g G", "go to the first or the last", "home", "g", "end", "G"),
			do:      (*app).move,
		},
	}
}

func topicKeys() []binding {
	return []binding{
		{
			Binding: keys("space", "topics: open or close a branch", "space"), hint: "open",
			on: inTopics, do: just(func(m *app) { m.topics.toggle() }),
		},
		{
			Binding: keys("→ l", "topics: open, or step in", "right", "l"),
			on:      inTopics, do: just(func(m *app) { m.topics.expand() }),
		},
		{
			Binding: keys("← h", "topics: close, or step out", "left", "h"),
			on:      inTopics, do: just(func(m *app) { m.topics.collapse() }),
		},
		{
			Binding: keys("t", "topics: rates over 10s, 1m, 15m or the run", "t"), hint: "window",
			on: inTopics, do: just(func(m *app) { m.topics.nextWindow() }),
		},
	}
}

func paneKeys() []binding {
	return []binding{
		{
			Binding: keys("tab", "next pane; shift+tab for the previous", "tab", "shift+tab"), hint: "pane",
			on: started, do: (*app).switchPane,
		},
		{
			Binding: keys("1-6", "go to a pane", "1", "2", "3", "4", "5", "6"),
			on:      started, do: (*app).switchPane,
		},
		{
			Binding: keys("enter", "show the selected row in full", "enter"), hint: "detail",
			on: inList, do: just(func(m *app) { m.page = m.pane().inspect() }),
		},
		{
			Binding: keys("/", "search this pane", "/"), hint: "search",
			on: func(m *app) bool { return inPane(m) && m.pane() != pane(m.flow) },
			do: just((*app).askSearch),
		},
		{
			Binding: keys("s", "sort by the next order", "s"), hint: "sort",
			on: inList, do: just(func(m *app) { m.pane().(sortable).nextSort() }),
		},
		{
			Binding: keys("S", "reverse the order", "S"),
			on:      inList, do: just(func(m *app) { m.pane().(sortable).reverseSort() }),
		},
	}
}

func filterKeys() []binding {
	return []binding{
		{
			Binding: keys("a", "approve the selected wildcard or client in the policy", "a"), hint: "approve",
			on: func(m *app) bool { return inPane(m) && m.Approve != nil && m.candidate() != nil },
			do: just((*app).askApproval),
		},
		{
			Binding: keys("w", "find out why the selected client receives nothing", "w"), hint: "why",
			on: func(m *app) bool { return inPane(m) && m.Why != nil },
			do: (*app).why,
		},
		{
			Binding: keys("W", "find out why a filter receives nothing", "W"),
			on:      func(m *app) bool { return inPane(m) && m.Why != nil },
			do:      just((*app).askWhy),
		},
		{
			Binding: keys("f", "show how much traffic a filter draws", "f"), hint: "size",
			on: func(m *app) bool { return inPane(m) && m.Size != nil },
			do: just((*app).askSize),
		},
		{
			Binding: keys("v", "topics: view the next payload; it is never stored", "v"), hint: "view",
			on: func(m *app) bool { return inTopics(m) && m.Peek != nil && m.selectedFilter() != "" },
			do: (*app).peek,
		},
	}
}

func generalKeys() []binding {
	return []binding{
		{
			Binding: keys("p", "pause or resume the screen; the audit carries on", "p"), hint: "pause",
			on: started, do: just(func(m *app) { m.paused = !m.paused }),
		},
		{
			Binding: keys("e", "export the result on screen to a file", "e"), hint: "export",
			on: func(m *app) bool { return started(m) && m.Export != nil },
			do: just((*app).askExport),
		},
		{
			Binding: keys("m", "turn the mouse off, to select and copy text, or on again", "m"),
			do:      just((*app).toggleMouse),
		},
		{
			Binding: keys("?", "this help", "?"),
			do:      just((*app).toggleHelp),
		},
		{
			Binding: keys("q ctrl+c", "quit", "q"),
			do:      func(*app, string) tea.Cmd { return tea.Quit },
		},
	}
}

func (m *app) press(msg tea.KeyPressMsg) tea.Cmd {
	m.notice = span{}
	switch {
	case msg.String() == "ctrl+c":
		return tea.Quit
	case m.prompt != nil:
		return m.answer(msg)
	}
	for _, b := range bindings() {
		if key.Matches(msg, b.Binding) && b.applies(m) {
			return b.do(m, msg.String())
		}
	}
	return nil
}

func (m *app) move(name string) tea.Cmd {
	screen := max(m.height/2, 1) // a list has about half of the height
	rows := map[string]int{
		"up": -1, "k": -1, "pgup": -screen, "ctrl+u": -screen, "home": -farthest, "g": -farthest,
		"down": 1, "j": 1, "pgdown": screen, "ctrl+d": screen, "end": farthest, "G": farthest,
	}[name]
	m.scroller().move(rows)
	return nil
}

func (m *app) switchPane(name string) tea.Cmd {
	switch n := len(m.panes); name {
	case "tab":
		m.show((m.active + 1) % n)
	case "shift+tab":
		m.show((m.active + n - 1) % n)
	default:
		m.show(int(name[0] - '1'))
	}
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
