package tui

import (
	"charm.land/bubbles/v2/key"
	"charm.land/lipgloss/v2"
)

func (m *app) toggleHelp() {
	const title = "Help"
	if m.page != nil && m.page.title == title {
		m.page = nil
	} else {
		m.page = &page{title: title, content: helpText}
	}
}

func helpText() (d doc) {
	d.section("Keys")
	for _, b := range bindings() {
		d = append(d, entry{span{b.Help().Key, strong}, span{b.Help().Desc, plain}})
	}
	d.section("Mouse")
	d.say("The wheel scrolls. Click a row or a tab. To select text, hold shift or press m.", plain)
	d.section("Marks")
	for _, mark := range [][2]string{
		{"~120", "an estimate: the measured traffic that the filter matches"},
		{"≥120", "at least: part of the traffic or the time was out of sight"},
		{"~gw-1", "inferred from deliveries or byte counts"},
		{"?", "unknown; after a role, guessed from the client's ID"},
		{"✓ owner", "the policy approves the subscription"},
		{"dimmed", "the auditor's own connections and subscriptions"},
	} {
		d = append(d, entry{span{mark[0], strong}, span{mark[1], plain}})
	}
	return d
}

func (m *app) footer() string {
	switch {
	case m.prompt != nil:
		return m.prompt.draw(m.theme, m.width)
	case m.notice.text != "":
		return m.theme.paint(m.width, line{spaces(1), m.notice})
	}
	var usable []key.Binding
	for _, b := range bindings() {
		if b.hint != "" && b.applies(m) {
			b.SetHelp(b.Help().Key, b.hint)
			usable = append(usable, b.Binding)
		}
	}
	hints := m.theme.hints
	right := hints.ShortHelpView([]key.Binding{keys("?", "help", "?"), keys("q", "quit", "q")}) + " "
	hints.SetWidth(max(m.width-lipgloss.Width(right)-3, 1))
	return bothEnds(" "+hints.ShortHelpView(usable), right, m.width)
}

// bothEnds puts two rendered parts on one line, and cuts it to the width.
func bothEnds(left, right string, width int) string {
	right = lipgloss.PlaceHorizontal(width-lipgloss.Width(left), lipgloss.Right, right)
	return lipgloss.NewStyle().MaxWidth(width).Render(left + right)
}
