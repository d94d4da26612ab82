package tui

import (
	"context"
	"strings"

	tea "charm.land/bubbletea/v2"
)

// inquiry is a question whose answer fills a page.
type inquiry struct {
	page   *page
	cancel context.CancelFunc
	again  func() tea.Cmd // for a live page: asks anew, unless it is still asking
}

// leavePage stops the work for a page that no longer shows.
func (m *app) leavePage() {
	if m.inquiry.cancel != nil {
		m.inquiry.cancel()
	}
	m.inquiry = inquiry{}
}

// inquire opens a page that says what it waits for, until the answer comes.
func (m *app) inquire(title, waiting string, ask Inquiry, filter string, live bool) tea.Cmd {
	m.leavePage()
	var d doc
	d.say(waiting, dim)
	ctx, cancel := context.WithCancel(context.Background())
	m.page = &page{title: title, content: func() doc { return d }}
	busy := false
	again := func() tea.Cmd {
		if busy {
			return nil
		}
		busy = true
		return func() tea.Msg {
			answer, err := ask(ctx, filter)
			return doneMsg(func() {
				d = answerDoc(answer, err)
				busy = false
			})
		}
	}
	m.inquiry = inquiry{page: m.page, cancel: cancel}
	if live {
		m.inquiry.again = again
	}
	return again()
}

func answerDoc(answer string, err error) (d doc) {
	if err != nil {
		d.say(err.Error(), bad)
	}
	for line := range strings.Lines(answer) {
		d.say(strings.TrimRight(line, "\r\n"), plain)
	}
	return d
}

// selectedFilter is the filter or branch of the selected row, if it has one.
func (m *app) selectedFilter() string {
	switch p := m.pane().(type) {
	case *table[subscriptionRow]:
		if s := p.selection(); s != nil {
			return s.Filter
		}
	case *table[findingRow]:
		if f := p.selection(); f != nil {
			return f.filter()
		}
	case *topicsPane:
		if b := p.selection(); b != nil {
			return b.filter()
		}
	}
	return ""
}

// selectedClient is the client of the selected row, unless it has none or that is the auditor.
func (m *app) selectedClient() string {
	var name string
	switch p := m.pane().(type) {
	case *table[subscriptionRow]:
		if s := p.selection(); s != nil && !s.Self {
			name = s.Client
		}
	case *table[clientRow]:
		if c := p.selection(); c != nil && !c.Self {
			name = c.Name()
		}
	case *table[findingRow]:
		if f := p.selection(); f != nil && f.members == nil {
			name = f.client()
		}
	}
	return name
}

// why asks about the selected client, or else for a filter.
func (m *app) why(string) tea.Cmd {
	if name := m.selectedClient(); name != "" && m.WhyClient != nil {
		return m.inquire(join("Why", name), "Looking, for up to 10 s…", m.WhyClient, name, false)
	}
	m.askWhy()
	return nil
}

func (m *app) askWhy() {
	m.ask(prompt{label: "Why", hint: "a filter", submit: func(filter string) tea.Cmd {
		return m.inquire(join("Why", filter), "Listening, for up to 10 s…", m.Why, filter, false)
	}}, m.selectedFilter())
}

func (m *app) askSize() {
	m.ask(prompt{label: "Size", hint: "a filter", submit: func(filter string) tea.Cmd {
		return m.inquire(join("Size", filter), "Adding up…", m.Size, filter, true)
	}}, m.selectedFilter())
}

func (m *app) peek(string) tea.Cmd {
	filter := m.selectedFilter()
	return m.inquire(join("Next payload", filter), "Waiting for the next message…", m.Peek, filter, false)
}
