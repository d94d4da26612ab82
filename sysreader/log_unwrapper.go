package sysreader

import (
	"slices"
	"strings"
)

// The wrapping is chosen from this many lines, so that one which a client has filled cannot set it.
const maxHeldLines, maxHeldBytes = 256, 1 << 20

// unwrapper learns a file's wrapping from its first lines, and takes it off them all.
type unwrapper struct {
	// use reports whether the text was read.
	use func(text, outside string) bool
	// stray takes a line that has the broker's text in it and was not read, or one that says that lines are lost.
	stray func(line string, lost bool)

	openers []opener
	settled bool
	best    sighting
	// bestLine is the line that the best is from, or empty if there is none yet.
	bestLine string
	// named is set if the wrapper names the product, so that other programs' lines can be told.
	named bool
	// endsLines is set if an envelope has its line's break, so that one with none is a piece.
	endsLines bool

	held      []string
	heldBytes int
	pieces    []byte
}

// forget is for the next file, which may be wrapped in another way.
func (w *unwrapper) forget() { *w = unwrapper{use: w.use, stray: w.stray, openers: w.openers} }

func (w *unwrapper) line(line string) {
	line = uncoloured(line)
	if w.settled {
		w.pass(line)
		return
	}
	line = strings.Clone(line)
	w.held = append(w.held, line)
	w.heldBytes += len(line)
	w.consider(line)
	if len(w.held) >= maxHeldLines || w.heldBytes >= maxHeldBytes {
		w.release()
	}
}

// consider prefers the wrapping that takes the least off, as what a client wrote is to the right of the broker's own words.
func (w *unwrapper) consider(line string) {
	if w.openers == nil {
		w.openers = newOpeners()
	}
	if w.bestLine != "" && w.best.wrapping == nil {
		return
	}
	s, found := findText(w.openers, line, 0)
	if !found {
		return
	}
	own, fits := s.unwrap(line)
	named := strings.Contains(own.outside, s.product)
	switch {
	case !fits:
	case w.bestLine == "" || w.isBetter(s, line, named):
		w.best, w.bestLine, w.named, w.endsLines = s, line, named, own.ended
	case slices.Equal(s.wrapping, w.best.wrapping):
		w.endsLines = w.endsLines || own.ended
	}
}

// isBetter tries each wrapping on the other's line.
func (w *unwrapper) isBetter(s sighting, line string, named bool) bool {
	gain := func(line string) (int, bool) {
		old, oldFits := w.best.unwrap(line)
		anew, fits := s.unwrap(line)
		return len(anew.text) - len(old.text), fits && oldFits
	}
	onBest, fitsBest := gain(w.bestLine)
	if onOwn, both := gain(line); !fitsBest || both && onOwn < 0 {
		return false
	}
	return onBest > 0 || onBest == 0 && named && !w.named
}

// settle chooses the wrapping now, if any line has shown one, and reports whether it did.
func (w *unwrapper) settle() bool {
	if w.settled || w.bestLine == "" {
		return false
	}
	w.release()
	return true
}

// release passes on the lines that are held. If none has shown a wrapping, they are taken to have none.
func (w *unwrapper) release() {
	w.settled = w.bestLine != ""
	for _, line := range w.held {
		w.pass(line)
	}
	w.held, w.heldBytes = nil, 0
}

// flush is for the end of a file, whose last line may be in pieces.
func (w *unwrapper) flush() {
	w.release()
	if len(w.pieces) > 0 {
		w.use(string(w.pieces), "")
		w.pieces = nil
	}
}

func (w *unwrapper) pass(line string) {
	if w.best.wrapping != nil {
		w.passWrapped(line)
	} else if !w.use(line, "") {
		w.unread(line, line)
	}
}

func (w *unwrapper) passWrapped(line string) {
	u, fits := w.best.unwrap(line)
	switch {
	case isSuppression(line, u.text):
		w.stray(line, true)
	case !fits && w.best.opens(line):
		w.use(u.text, u.outside)
	case !fits:
		w.unread(line, line)
	case w.named && !strings.Contains(u.outside, w.best.product): // another program's, unless the broker's was renamed
		if w.best.opens(u.text) {
			w.stray(line, false)
		}
	case u.piece || w.endsLines && !u.ended:
		if len(w.pieces) < maxLine {
			w.pieces = append(w.pieces, u.text...)
		}
	default:
		if len(w.pieces) > 0 {
			u.text = string(w.pieces) + u.text
			w.pieces = w.pieces[:0]
		}
		if u.padded {
			u.text = strings.TrimLeft(u.text, " \t")
		}
		if !w.use(u.text, u.outside) {
			w.unread(line, u.text)
		}
	}
}

// unread looks for the broker's text where it should not be. That is never read, as a client may have put it there.
func (w *unwrapper) unread(line, text string) {
	if !w.settled || w.best.opens(text) {
		return
	}
	if s, found := findText([]opener{w.best.opener}, line, 0); found && !slices.Equal(s.wrapping, w.best.wrapping) {
		w.stray(line, false)
	}
}
