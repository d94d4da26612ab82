package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"
)

// places is where the last frame put what can be clicked.
type places struct {
	tabRow int
	// tabEnds is the column after each tab.
	tabEnds []int
	// bodyTop is the first row of the pane or page.
	bodyTop int
}

// clickable is a pane with rows. The position is from its own top left corner.
type clickable interface{ click(x, y int) }

// point handles the mouse. An open prompt is about the selection, so nothing moves then.
func (m *app) point(msg tea.MouseMsg) {
	if m.prompt != nil {
		return
	}
	mouse := msg.Mouse()
	switch mouse.Button {
	case tea.MouseWheelUp:
		m.scroller().wheel(-1)
	case tea.MouseWheelDown:
		m.scroller().wheel(1)
	case tea.MouseLeft:
		m.click(mouse.X, mouse.Y)
	}
}

func (m *app) click(x, y int) {
	m.notice = span{}
	tab := slices.IndexFunc(m.places.tabEnds, func(end int) bool { return x < end })
	if y == m.places.tabRow && tab >= 0 {
		m.show(tab)
	} else if p, ok := m.pane().(clickable); ok && inPane(m) {
		p.click(x, y-m.places.bodyTop)
	}
}

func (m *app) toggleMouse() {
	m.mouseOff = !m.mouseOff
	m.notice = span{"The mouse is on.", plain}
	if m.mouseOff {
		m.notice = span{"The mouse now selects text. Press m to turn it back on.", plain}
	}
}
