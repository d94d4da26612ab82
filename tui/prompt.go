package tui

import (
	"unicode/utf8"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"mqttaudit/internal/show"
)

// prompt asks for one line of text in the footer.
type prompt struct {
	label string
	hint  string
	// submit runs on enter, once the prompt has closed, so it may open another.
	submit func(text string) tea.Cmd
	change func(text string) // optional: runs on each edit, and with the first text on esc

	initial string
	input   textinput.Model
}

// ask opens a prompt with some text already in it.
func (m *app) ask(p prompt, initial string) {
	p.initial = initial
	p.input = textinput.New()
	p.input.SetVirtualCursor(false)        // blinking needs a ticker
	p.input.KeyMap.Paste.SetEnabled(false) // the terminal pastes; this would run a clipboard program
	p.input.CharLimit = 4096
	p.input.SetValue(initial)
	p.input.Focus()
	m.prompt = &p
}

func (m *app) answer(key tea.KeyPressMsg) tea.Cmd {
	p := m.prompt
	switch key.String() {
	case "enter":
		m.prompt = nil
		if p.submit != nil {
			return p.submit(p.input.Value())
		}
	case "esc":
		m.prompt = nil
		if p.change != nil && p.input.Value() != p.initial {
			p.change(p.initial)
		}
	default:
		p.edit(key)
	}
	return nil
}

func (p *prompt) edit(msg tea.Msg) {
	before := p.input.Value()
	p.input, _ = p.input.Update(msg)
	if now := p.input.Value(); now != before && p.change != nil {
		p.change(now)
	}
}

func (p *prompt) draw(t *theme, width int) string {
	label, used := text(" "+p.label+" ", heading).cut(width / 2)
	hint := text(join(p.hint, "esc cancels")+" ", dim)
	value := p.input.Value()
	if used+text(value, plain).width()+hint.width()+2 > width {
		hint = nil
	}
	// The text may be a filter of someone else's, so a copy shows it escaped.
	shown := textinput.New()
	shown.Prompt = ""
	shown.SetStyles(textinput.Styles{})
	shown.SetWidth(max(width-used-hint.width()-1, 1))
	shown.SetValue(show.Text(value))
	beforeCursor := show.Text(string([]rune(value)[:p.input.Position()]))
	shown.SetCursor(utf8.RuneCountInString(beforeCursor))
	shown.Focus()
	return bothEnds(t.paint(width, label)+shown.View(), t.paint(width, hint), width)
}
