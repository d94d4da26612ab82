package tui

import (
	"slices"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"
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

// draw scrolls the text to keep the cursor in sight.
func (p *prompt) draw(width int) line {
	label, used := text(" "+p.label+" ", heading).cut(width / 2)
	value := []rune(p.input.Value() + " ")
	at := p.input.Position()
	from := max(at-width, 0)
	for from < at && text(string(value[from:at+1]), plain).width() > width-used {
		from++
	}
	l := slices.Concat(label, line{{string(value[from:at]), plain}, {string(value[at]), badge}, {string(value[at+1:]), plain}})
	if hint := text(join(p.hint, "esc cancels")+" ", dim); l.width()+hint.width() < width {
		return spread(l, hint, width)
	}
	return l
}
