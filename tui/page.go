package tui

import (
	"fmt"
	"math"

	"charm.land/bubbles/v2/viewport"
)

const (
	// farthest is a move that reaches either end of anything.
	farthest = math.MaxInt32 / 2
	// wheelRows is how far one notch of the wheel scrolls.
	wheelRows = 3
)

// scroll is a block of text, and the part of it that shows.
type scroll struct{ view viewport.Model }

func (s *scroll) move(rows int)     { s.view.SetYOffset(s.view.YOffset() + rows) }
func (s *scroll) wheel(notches int) { s.move(notches * wheelRows) }

// frame returns the part that shows at a size.
func (s *scroll) frame(width, height int) string {
	s.view.SetWidth(width)
	s.view.SetHeight(height)
	s.move(0)
	return s.view.View()
}

func (s *scroll) status() string {
	top, total := s.view.YOffset(), s.view.TotalLineCount()
	if total <= s.view.Height() {
		return ""
	}
	return fmt.Sprintf("lines %d-%d of %d", top+1, top+s.view.Height(), total)
}

// page is scrollable text that covers the pane.
type page struct {
	title string
	// content is asked at every frame, so that the text can be live.
	content func() doc
	scroll
}

func (p *page) draw(t *theme, width, height int) string {
	p.view.SetContent(t.paint(width, p.content().wrap(width)...))
	return p.frame(width, height)
}
