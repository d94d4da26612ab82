package suggest

import (
	"slices"
	"strings"
	"unicode"
)

// OtherUnit reports whether the correction may lead to the data of another line, site or
// device: it changes or drops what tells one from the next. It is then never a fix.
func (c *Correction) OtherUnit() bool {
	for i, s := range c.Steps {
		switch {
		case s.Fault == OtherNumber:
			return true
		case s.Fault == Misspelling || s.Fault == Truncation:
			if !slices.Contains(c.levels, s.Got) || namesAnother(s) { // a + has taken its place, as several are as near
				return true
			}
		case s.Fault == ExtraLevel && s.kind == literal:
			beforeWildcard := i > 0 && i+1 < len(c.Steps) && (c.Steps[i+1].kind == oneLevel || c.Steps[i+1].kind == allBelow)
			if beforeWildcard || i > 0 && c.Steps[i-1].kind == oneLevel || designation(s.Want) != "" {
				return true
			}
		}
	}
	return false
}

// namesAnother reports whether two levels differ as the names of two units do, and not as a word does from its misspelling.
func namesAnother(s Step) bool {
	want, got := strings.ToLower(s.Want), strings.ToLower(s.Got)
	if designation(s.Want) != designation(s.Got) {
		return true
	}
	if len(want) != len(got) {
		return false
	}
	lastOnly := want[:len(want)-1] == got[:len(got)-1] // pumpa, pumpb
	return lastOnly || !withinEdits(want, got, 1)      // northgate, southgate
}

// designation is the numbers and lone letters in a level: 2b of line-2b, and a of hallA.
func designation(level string) string {
	var found, word []rune
	var last rune
	for _, r := range level + " " {
		if !unicode.IsLetter(r) || unicode.IsUpper(r) && unicode.IsLower(last) {
			if len(word) == 1 {
				found = append(found, word[0])
			}
			word = word[:0]
		}
		if unicode.IsLetter(r) {
			word = append(word, unicode.ToLower(r))
		} else if unicode.IsDigit(r) {
			found = append(found, r)
		}
		last = r
	}
	return string(found)
}
