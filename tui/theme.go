package tui

import (
	"image/color"
	"strings"

	"charm.land/bubbles/v2/help"
	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"
)

// ink is what a piece of text means; a theme says how that looks.
type ink uint8

const (
	plain ink = iota
	strong
	dim
	border
	accent
	heading
	good
	warn
	bad
	code  // a line to paste
	badge // reversed, so that it shows without colour
	alarm // a badge for trouble
	inks

	// selected is a flag on any other ink.
	selected ink = 1 << 4
)

// theme is the styles for one terminal.
type theme struct {
	styles [inks]lipgloss.Style
	// rendered is what each ink's style puts around text. A frame has about a
	// thousand spans, which is too many to render one by one.
	rendered [2 * selected]affixes
	// aside is a column to the right of another.
	aside lipgloss.Style
	hints help.Model
}

type affixes struct{ before, after string }

func affixesOf(style lipgloss.Style) affixes {
	before, after, _ := strings.Cut(style.Render("x"), "x")
	return affixes{before, after}
}

// palette has nil for a colour that the terminal may lack.
type palette struct{ dim, border, accent, good, warn, bad, selection color.Color }

func chooseTheme(profile colorprofile.Profile, background color.Color) *theme {
	if profile < colorprofile.ANSI256 || background == nil {
		return basicTheme()
	}
	lightDark := lipgloss.LightDark(tea.BackgroundColorMsg{Color: background}.IsDark())
	pick := func(light, dark lipgloss.ANSIColor) color.Color { return lightDark(light, dark) }
	return newTheme(palette{
		dim: pick(242, 246), border: pick(249, 240), accent: pick(25, 75),
		good: pick(28, 114), warn: pick(130, 214), bad: pick(160, 203), selection: pick(254, 237),
	})
}

// basicTheme works on any background, and without colour.
func basicTheme() *theme {
	return newTheme(palette{accent: lipgloss.Cyan, good: lipgloss.Green, warn: lipgloss.Yellow, bad: lipgloss.Red})
}

func newTheme(p palette) *theme {
	base := lipgloss.NewStyle()
	coloured := func(c color.Color) lipgloss.Style {
		if c == nil {
			return base.Faint(true)
		}
		return base.Foreground(c)
	}
	t := &theme{styles: [inks]lipgloss.Style{
		plain:   base,
		strong:  base.Bold(true),
		dim:     coloured(p.dim),
		border:  coloured(p.border),
		accent:  coloured(p.accent),
		heading: coloured(p.accent).Bold(true),
		good:    coloured(p.good),
		warn:    coloured(p.warn),
		bad:     coloured(p.bad).Bold(true),
		code:    coloured(p.accent),
		badge:   coloured(p.accent).Bold(true).Reverse(true),
		alarm:   coloured(p.bad).Bold(true).Reverse(true),
	}}
	for i, style := range t.styles {
		chosen := base.Reverse(true)
		if p.selection != nil {
			chosen = style.Background(p.selection)
		}
		t.rendered[i] = affixesOf(style)
		t.rendered[ink(i)|selected] = affixesOf(chosen)
	}
	t.aside = base.Border(lipgloss.NormalBorder(), false, false, false, true)
	if p.border != nil {
		t.aside = t.aside.BorderForeground(p.border)
	}
	t.hints = help.Model{ShortSeparator: "  ", Styles: help.Styles{ShortKey: t.styles[strong], ShortDesc: t.styles[dim]}}
	return t
}

// paint turns lines into a block for Lip Gloss to lay out. It is the only way there for a pane's
// text. It cuts every line to the width, which also escapes it, as Lip Gloss passes control characters on.
func (t *theme) paint(width int, lines ...line) string {
	var b strings.Builder
	for i, l := range lines {
		if i > 0 {
			b.WriteByte('\n')
		}
		var open affixes
		l, _ = l.cut(width)
		for _, s := range l {
			if next := t.rendered[s.ink]; next != open {
				b.WriteString(open.after)
				b.WriteString(next.before)
				open = next
			}
			b.WriteString(s.text)
		}
		b.WriteString(open.after)
	}
	return b.String()
}

// beside joins two blocks with a vertical rule.
func (t *theme) beside(left, right string, height int) string {
	return lipgloss.JoinHorizontal(lipgloss.Top, left, t.aside.Height(height).Render(right))
}

// stack puts blocks one below the other.
func stack(blocks ...string) string { return lipgloss.JoinVertical(lipgloss.Left, blocks...) }

// tall pads a block to a height.
func tall(height int, block string) string {
	return lipgloss.PlaceVertical(height, lipgloss.Top, block)
}
