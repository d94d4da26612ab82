package tui

import (
	"cmp"
	"slices"
	"strconv"

	"charm.land/lipgloss/v2"

	"mqttaudit/internal/show"
)

// compactBelow is the height under which the header shrinks to one line.
const compactBelow = 12

// screen lays out exactly as many lines as the terminal has.
func (m *app) screen() string {
	if m.width <= 0 || m.height <= 0 {
		return ""
	}
	m.places = places{}
	top := m.header()
	divided := m.height >= compactBelow
	m.places.bodyTop = len(top)
	if divided {
		m.places.bodyTop++
	}
	height := m.height - m.places.bodyTop - 1
	body, title, status := m.body(max(height, 1))
	if divided {
		top = append(top, divider(title, status, m.width))
	}
	blocks := []string{m.theme.paint(m.width, top...)}
	if height > 0 {
		blocks = append(blocks, tall(height, body))
	}
	if height >= 0 {
		blocks = append(blocks, m.footer())
	}
	return stack(blocks...)
}

func (m *app) body(height int) (block string, title line, status string) {
	switch {
	case m.page != nil:
		if m.page.title != "" {
			title = text(m.page.title, heading)
		}
		block = m.page.draw(m.theme, m.width, height)
		return block, title, m.page.status()
	case m.result == nil:
		return m.waiting(height), nil, ""
	}
	p := m.pane()
	if p.search() != "" {
		title = line{{"search: ", dim}, {p.search(), warn}}
	}
	block = p.draw(m.theme, m.width, height)
	return block, title, p.status()
}

func (m *app) waiting(height int) string {
	words := []line{{{"Connecting to ", plain}, {m.Target, heading}, {" …", plain}}, nil, text("The auditor only listens: it never publishes.", dim)}
	if m.ended {
		words = []line{text("The audit ended without a result.", warn)}
	}
	block := m.theme.paint(m.width, words[:min(len(words), height)]...)
	return lipgloss.Place(m.width, height, lipgloss.Center, lipgloss.Center, block)
}

func (m *app) header() []line {
	brand := line{{" mqttaudit ", badge}, spaces(1)}
	r := m.result
	if r == nil {
		return []line{brand}
	}
	if m.height < compactBelow {
		name, _ := m.pane().tab(r)
		return []line{slices.Concat(text(" "+name+" ", badge), m.trouble(), line{spaces(1), m.verdict})}
	}
	identity := slices.Concat(brand, text(when(r.Site != "", r.Site+"  "), strong),
		line{{cmp.Or(r.Broker.URL, m.Target), plain}, {"  " + r.Broker.Label(), dim}})
	state := m.trouble()
	if state == nil {
		state = line{{" ● ", good}, {"live " + coarse(r.End.Sub(r.Start)) + " ", dim}}
	}
	coverage := span{r.Coverage.Summary, warn}
	if r.Coverage.Subscriptions.Complete && r.Coverage.Clients.Complete {
		coverage.ink = dim
	}
	lines := []line{
		spread(identity, state, m.width),
		spread(line{spaces(1), m.verdict}, m.traffic(m.width-line{m.verdict}.width()-2), m.width),
	}
	if offline := m.latest.Broker.Offline; offline != "" {
		lines = append(lines, text(" Disconnected: "+offline, bad))
	}
	lines = append(lines, line{spaces(3), coverage})
	if m.height >= 30 {
		lines = append(lines, nil)
	}
	m.places.tabRow = len(lines)
	return append(lines, m.tabs())
}

// trouble names every reason why the screen is not live. A pause hides none.
func (m *app) trouble() (l line) {
	if m.latest.Broker.Offline != "" {
		l = append(l, spaces(1), span{" OFFLINE ", alarm})
	}
	if m.ended {
		l = append(l, spaces(1), span{" ENDED ", alarm})
	}
	if m.paused {
		l = append(l, spaces(1), span{" PAUSED ", badge})
	}
	return l
}

// traffic is the rate and as much of its sparkline as there is room for.
func (m *app) traffic(room int) line {
	t := &m.result.Totals
	if len(m.result.Measured()) == 0 || m.result.Broker.Offline != "" { // the last rate would pass for a live one
		return text(when(room > 22, "traffic not measured "), dim)
	}
	flow := t.Windows.Last10s
	l := line{{" " + show.Rate(flow.Rate) + " ", strong}}
	if m.width >= 100 {
		l = append(l, span{" " + show.Bytes(flow.ByteRate) + "/s ", dim})
	}
	room -= l.width()
	if room < 0 {
		return nil
	}
	return append(text(sparkline(t.Recent, room), good), l...)
}

// tabs shortens them until they fit, and notes where each ends.
func (m *app) tabs() (l line) {
	const (
		whole = iota
		ownCount
		noCounts
		ownName
	)
	for brevity := whole; brevity <= ownName; brevity++ {
		l = nil
		m.places.tabEnds = nil
		for i, p := range m.panes {
			name, count := p.tab(m.result)
			key := " " + strconv.Itoa(i+1) + " "
			if i == m.active {
				l = append(l, span{key + name + " " + when(brevity < noCounts && count != "", "("+count+") "), badge})
			} else {
				l = append(l, span{key, accent}, span{when(brevity < ownName, name+" "), plain}, span{when(brevity == whole && count != "", "("+count+") "), dim})
			}
			m.places.tabEnds = append(m.places.tabEnds, l.width())
		}
		if l.width() <= m.width {
			break
		}
	}
	return l
}
