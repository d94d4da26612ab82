package tui

import (
	"image/color"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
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
	badge // reversed, so that it shows without colour
	alarm // a badge for trouble
	inks

	// selected is a flag on any other ink.
	selected ink = 1 << 4
)

// theme holds the escape sequence of each ink. A frame has about a thousand
// spans, which is too many to style one by one.
type theme [2 * selected]string

type palette struct{ dim, border, accent, good, warn, bad, selection ansi.Color }

func chooseTheme(profile colorprofile.Profile, background color.Color) *theme {
	type c = ansi.IndexedColor
	switch {
	case profile < colorprofile.ANSI256 || background == nil:
		return basicTheme()
	case tea.BackgroundColorMsg{Color: background}.IsDark():
		return newTheme(palette{c(246), c(240), c(75), c(114), c(214), c(203), c(237)})
	}
	return newTheme(palette{c(242), c(249), c(25), c(28), c(130), c(160), c(254)})
}

// basicTheme works on any background, and without colour.
func basicTheme() *theme {
	return newTheme(palette{accent: ansi.Cyan, good: ansi.Green, warn: ansi.Yellow, bad: ansi.Red})
}

func newTheme(p palette) *theme {
	fg := func(c ansi.Color) ansi.Style {
		if c == nil {
			return ansi.Style{}.Faint()
		}
		return ansi.Style{}.ForegroundColor(c)
	}
	styles := [inks]ansi.Style{
		strong: ansi.Style{}.Bold(), dim: fg(p.dim), border: fg(p.border),
		accent: fg(p.accent), heading: fg(p.accent).Bold(),
		good: fg(p.good), warn: fg(p.warn), bad: fg(p.bad).Bold(),
		badge: fg(p.accent).Bold().Reverse(true), alarm: fg(p.bad).Bold().Reverse(true),
	}
	var t theme
	for i, style := range styles {
		if style != nil {
			t[i] = style.String()
		}
		t[ink(i)|selected] = (ansi.Style{}).Reverse(true).String()
		if p.selection != nil {
			t[ink(i)|selected] = style.BackgroundColor(p.selection).String()
		}
	}
	return &t
}

// paint is the only way to the terminal. It cuts every line to the width, which
// also escapes it, so no pane can pass a control character on.
func (t *theme) paint(lines []line, width int) string {
	var b strings.Builder
	for i, l := range lines {
		if i > 0 {
			b.WriteByte('\n')
		}
		current := ""
		l, _ = l.cut(width)
		for _, s := range l {
			if style := t[s.ink]; style != current {
				if current != "" {
					b.WriteString(ansi.ResetStyle)
				}
				b.WriteString(style)
				current = style
			}
			b.WriteString(s.text)
		}
		if current != "" {
			b.WriteString(ansi.ResetStyle)
		}
	}
	return b.String()
}
