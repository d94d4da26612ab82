package suggest

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Costs rank the faults by how readily people make them, and how sure a match is.
const (
	costCase, costCharacters   = 2, 3
	costEmpty, costPattern     = 3, 2
	costTypo, costTwoTypos     = 5, 9
	costTruncation, costSwap   = 7, 8
	costBelow, costMissing     = 6, 7
	costExtraPlus, costExtra   = 6, 9
	costSplit, costOtherNumber = 4, 11
	// maxCost allows two serious faults, or several small ones.
	maxCost = 18
	never   = 100
)

// lookAlikes maps Cyrillic and Greek letters to the Latin ones that they look like.
var lookAlikes = func() map[rune]rune {
	m := map[rune]rune{}
	latin := []rune("abekmhopctyxisj" + "abezhikmvoptxu")
	for i, r := range []rune("авекмнорстухіѕј" + "αβεζηικμνορτχυ") {
		m[r] = latin[i]
	}
	return m
}()

// fold appends what a reader takes a level to say: its letters and numbers,
// without case, accents, look-alikes or leading zeros.
func fold(dst []byte, level string) []byte {
	start := len(dst)
	if strings.ContainsFunc(level, func(r rune) bool { return r >= utf8.RuneSelf }) {
		level = norm.NFKD.String(level)
	}
	leading := false // the last rune kept is a zero that starts a number
	apart := false   // something stands between it and the last digit
	for i, r := range level {
		r = unicode.ToLower(r)
		if r >= utf8.RuneSelf && lookAlikes[r] != 0 {
			r = lookAlikes[r]
		}
		if isDigit(r) && apart { // 1.11 is not 11.1, and -1 is not 1
			dst = append(dst, '.')
			leading = false
		}
		afterDigit := len(dst) > start && isDigit(rune(dst[len(dst)-1]))
		minus := i == 0 && r == '-'
		apart = !isDigit(r) && !unicode.IsLetter(r) && (afterDigit || minus)
		switch {
		case isDigit(r) && leading:
			dst[len(dst)-1] = byte(r)
			leading = r == '0'
		case isDigit(r):
			leading = r == '0' && !afterDigit
			dst = append(dst, byte(r))
		case unicode.IsLetter(r) || unicode.IsNumber(r):
			dst = utf8.AppendRune(dst, r)
			leading = false
		}
	}
	return dst
}

func isDigit(r rune) bool { return r >= '0' && r <= '9' }

// Fold returns a path or topic with each level folded and empty levels dropped,
// so that those which only look different become equal.
func Fold(name string) string {
	folded := make([]byte, 0, len(name))
	for level := range strings.SplitSeq(name, "/") {
		before := len(folded)
		if level == "+" || level == "#" || level == "$SYS" {
			folded = append(folded, level...)
		} else {
			folded = fold(folded, level)
		}
		if len(folded) > before {
			folded = append(folded, '/')
		}
	}
	return strings.TrimSuffix(string(folded), "/")
}

// compare says how a literal level differs from a topic's, given both folded too.
func compare(want, got, wantFold, gotFold string) (Fault, int) {
	short, long := wantFold, gotFold
	if len(short) > len(long) {
		short, long = long, short
	}
	switch {
	case want == got:
		return "", 0
	case short == "":
		return "", never
	case wantFold == gotFold && strings.EqualFold(want, got):
		return Case, costCase
	case wantFold == gotFold:
		return Characters, costCharacters
	}
	if isKeyword(want) && isKeyword(got) {
		return "", never
	}
	numbers := sameLetters(short, long)
	switch prefix := strings.HasPrefix(long, short); {
	case numbers && strings.ContainsFunc(wantFold, isDigit):
		return OtherNumber, costOtherNumber
	case !numbers && len(long) > 3 && withinEdits(short, long, 1):
		return Misspelling, costTypo
	case prefix && len(short) >= 3:
		return Truncation, costTruncation
	case len(long) == 3 && withinEdits(short, long, 1), len(short) >= 6 && withinEdits(short, long, 2):
		return Misspelling, costTwoTypos
	case prefix && (len(short) == 2 && short == wantFold || len(long) == 2):
		return Truncation, costOtherNumber
	}
	return "", never
}

// isKeyword reports whether a level is one of the words of a convention, which
// are a letter apart on purpose: Sparkplug's message types, and set and get.
func isKeyword(level string) bool {
	switch level {
	case "NBIRTH", "DBIRTH", "NDATA", "DDATA", "NDEATH", "DDEATH", "NCMD", "DCMD", "set", "get":
		return true
	}
	return false
}

// Misspelt reports whether one level is a slip of the keyboard from another.
func Misspelt(level, word string) bool {
	fault, cost := compare(level, word, string(fold(nil, level)), string(fold(nil, word)))
	return fault == Misspelling && cost == costTypo || fault == Truncation && cost == costTruncation
}

// sameLetters reports whether two levels differ only in their digits.
func sameLetters(a, b string) bool {
	for {
		a = strings.TrimLeftFunc(a, isDigit)
		b = strings.TrimLeftFunc(b, isDigit)
		if a == "" || b == "" || a[0] != b[0] {
			return a == b
		}
		a = a[1:]
		b = b[1:]
	}
}

// withinEdits reports whether n insertions, deletions, changes or swaps of neighbours turn a into b.
func withinEdits(a, b string, n int) bool {
	if len(a)-len(b) > n || len(b)-len(a) > n {
		return false
	}
	for a != "" && b != "" && a[0] == b[0] {
		a = a[1:]
		b = b[1:]
	}
	if a == "" || b == "" || n == 0 {
		return len(a)+len(b) <= n
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return withinEdits(a[1:], b[1:], n-1) || withinEdits(a[1:], b, n-1) || withinEdits(a, b[1:], n-1) || swapped && withinEdits(a[2:], b[2:], n-1)
}
