package tui

import (
	"fmt"
	"math"
)

// farthest is a move that reaches either end of anything.
const farthest = math.MaxInt32 / 2

// scroll is a position in lines of text.
type scroll struct{ top, shown, total int }

func (s *scroll) move(rows int) { s.top = max(min(s.top+rows, s.total-s.shown), 0) }

// frame records what there is to show, and returns the range that does.
func (s *scroll) frame(total, height int) (from, to int) {
	s.total = total
	s.shown = min(height, total)
	s.move(0)
	return s.top, s.top + s.shown
}

func (s *scroll) status() string {
	if s.shown == s.total {
		return ""
	}
	return fmt.Sprintf("lines %d-%d of %d", s.top+1, s.top+s.shown, s.total)
}

// page is scrollable text that covers the pane.
type page struct {
	title string
	// content is asked at every frame, so that the text can be live.
	content func() doc
	scroll
}

// pageWidth keeps prose readable on a wide terminal.
const pageWidth = 120

func (p *page) draw(width, height int) []line {
	lines := p.content().wrap(min(width, pageWidth))
	from, to := p.frame(len(lines), height)
	return lines[from:to]
}
