package tui

import (
	"image/color"
	"sync"

	"mqttaudit/internal/model"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
)

// pane is one tab.
type pane interface {
	// tab returns the pane's name, and its number of rows or "".
	tab(r *model.Result) (name, count string)
	// sync catches up with the result, search and sort. Only the pane that shows is asked.
	sync(r *model.Result) tea.Cmd
	// release lets go of any older result than this, while the pane is hidden. One can take 50 MB.
	release(current *model.Result)
	// draw returns a block that is no larger than the size.
	draw(t *theme, width, height int) string
	scroller
	// inspect returns the full-screen view of the selection, or nil.
	inspect() *page
	search() string
	setSearch(text string)
	// status describes the order and the position, once the pane is drawn.
	status() string
}

// scroller is what the arrows and the wheel move.
type scroller interface {
	move(rows int)
	wheel(notches int)
}

// sortable is a pane whose rows have more than one order.
type sortable interface {
	nextSort()
	reverseSort()
}

// endedMsg says that no more results will come.
type endedMsg struct{}

// doneMsg is what a tea.Cmd returns to have Update apply the outcome of its work.
type doneMsg func()

// app is a Result and the state of the view.
type app struct {
	Options
	result  *model.Result // on screen; nil until the first
	latest  *model.Result // ahead of result while paused
	verdict span          // of result; it takes a pass over the findings
	paused  bool
	ended   bool

	panes   []pane
	topics  *topicsPane
	flow    *flowPane
	active  int
	page    *page   // covers the pane
	inquiry inquiry // the work behind a page
	prompt  *prompt // takes the keys
	notice  span    // replaces the key hints until the next key

	width, height int
	profile       colorprofile.Profile
	background    color.Color // nil until the terminal tells
	theme         *theme
	places        places
	mouseOff      bool // so that the terminal selects text

	writing sync.Mutex // held while an export or the policy is written
}

func newModel(o Options) *app {
	m := &app{Options: o, topics: newTopics(o.Tree), flow: &flowPane{}, theme: basicTheme()}
	m.panes = []pane{newFindings(), newSubscriptions(), newClients(), m.topics, &brokerPane{}, m.flow}
	return m
}

func (m *app) pane() pane { return m.panes[m.active] }

func (m *app) show(pane int) {
	m.active = pane
	m.page = nil
}

func (m *app) scroller() scroller {
	if m.page != nil {
		return m.page
	}
	return m.pane()
}

func (m *app) Init() tea.Cmd { return tea.RequestBackgroundColor }

func (m *app) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case *model.Result:
		m.latest = msg
		if m.inquiry.again != nil && !m.paused {
			cmd = m.inquiry.again()
		}
	case endedMsg:
		m.ended = true
	case doneMsg:
		msg()
	case tea.KeyPressMsg:
		cmd = m.press(msg)
	case tea.MouseClickMsg:
		m.point(msg)
	case tea.MouseWheelMsg:
		m.point(msg)
	case tea.PasteMsg:
		if m.prompt != nil {
			m.prompt.edit(msg)
		}
	case tea.WindowSizeMsg:
		m.width = msg.Width
		m.height = msg.Height
		m.flow.resize(msg.Height)
	case tea.ColorProfileMsg:
		m.profile = msg.Profile
		m.theme = chooseTheme(m.profile, m.background)
	case tea.BackgroundColorMsg:
		m.background = msg.Color
		m.theme = chooseTheme(m.profile, m.background)
	}
	if m.page != m.inquiry.page {
		m.leavePage()
	}
	if !m.paused && m.result != m.latest {
		m.result = m.latest
		m.verdict = verdict(m.latest)
	}
	if m.result == nil {
		return m, cmd
	}
	for _, p := range m.panes {
		if p != m.pane() {
			p.release(m.result)
		}
	}
	return m, tea.Batch(cmd, m.pane().sync(m.result))
}

func (m *app) View() tea.View {
	v := tea.NewView(m.screen())
	v.AltScreen = true
	if !m.mouseOff {
		v.MouseMode = tea.MouseModeCellMotion
	}
	return v
}
