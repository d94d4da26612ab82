package tui

import (
	"math"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"mqttaudit/internal/show"
)

// span is text in one ink. The text may be untrusted: it is escaped whenever it
// is measured, cut or wrapped.
type span struct {
	text string
	ink  ink
}

// line is one row of the screen, or a part of one.
type line []span

func text(s string, i ink) line { return line{{s, i}} }

func spaces(n int) span { return span{text: strings.Repeat(" ", max(n, 0))} }

// measure escapes text, and returns it with its width in cells.
func measure(s string) (string, int) {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			s = show.Text(s)
			return s, ansi.StringWidth(s)
		}
	}
	return s, len(s)
}

func (l line) width() (n int) {
	for _, s := range l {
		_, w := measure(s.text)
		n += w
	}
	return n
}

// maxCellBytes bounds the work of cutting a 64 kB topic down to a column.
const maxCellBytes = 16

// cut returns an escaped copy no wider than width, and the cells that it takes.
func (l line) cut(width int) (out line, used int) {
	out = make(line, 0, len(l)+1)
	for i, s := range l {
		room := width - used
		if room <= 0 {
			break
		}
		t, w := measure(s.text[:min(len(s.text), (room+1)*maxCellBytes)])
		if w > room || w == room && slices.ContainsFunc(l[i+1:], inked) {
			t, w = measure(ansi.Truncate(t, room-1, "") + "…")
			width = 0
		}
		out = append(out, span{t, s.ink})
		used += w
	}
	return out, used
}

func inked(s span) bool { return strings.TrimLeft(s.text, " ") != "" }

// fit cuts or pads to exactly width.
func (l line) fit(width int) line {
	l, used := l.cut(width)
	return append(l, spaces(width-used))
}

func (l line) fitRight(width int) line {
	l, used := l.cut(width)
	return slices.Insert(l, 0, spaces(width-used))
}

// spread puts two parts at the ends of a line, and cuts the left one first.
func spread(left, right line, width int) line {
	return append(left.fit(width-right.width()), right...)
}

// divider is a horizontal rule with optional words at each end.
func divider(title line, status string, width int) line {
	left := text("─", border)
	right := text("─", border)
	if status != "" && width >= 2*len(status) {
		right = line{{" " + status + " ", dim}, {"─", border}}
	}
	room := width - right.width()
	if len(title) > 0 {
		title, _ = title.cut(room - 3)
		left = slices.Concat(text("─ ", border), title, line{spaces(1)})
	}
	return slices.Concat(left, text(strings.Repeat("─", max(room-left.width(), 0)), border), right)
}

// bar draws a share of the width, to half a cell. Any load at all shows.
func bar(share float64, width int) string {
	if !(share > 0) {
		return ""
	}
	n := max(int(math.Round(min(share, 1)*float64(width)*2)), 1)
	return strings.Repeat("━", n/2) + strings.Repeat("╸", n%2)
}

// sparkline draws the newest points on a scale from zero to at least twice their
// mean, so that steady traffic is a low band and a burst stands out. The lowest
// step is kept for silence.
func sparkline(points []float64, width int) string {
	steps := []rune("▁▂▃▄▅▆▇")
	points = points[max(len(points)-width, 0):]
	top, sum := 0.0, 0.0
	for _, p := range points {
		top = max(top, p)
		sum += p
	}
	top = max(top, 2*sum/float64(len(points)))
	out := make([]rune, len(points))
	for i, p := range points {
		out[i] = steps[0]
		if share := p / top; share > 0 {
			out[i] = steps[max(int(math.Round(share*float64(len(steps)-1))), 1)]
		}
	}
	return string(out)
}
