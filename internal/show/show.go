// Package show puts figures and untrusted text into words for people.
package show

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Text spells out whatever a terminal would act on or a reader could not see:
// control and format characters, unusual spaces and invalid UTF-8.
func Text(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, Invisible) {
		return s
	}
	var b strings.Builder
	for s != "" {
		r, n := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && n == 1, Invisible(r) && n == 1:
			fmt.Fprintf(&b, `\x%02x`, s[0])
		case Invisible(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
		s = s[n:]
	}
	return b.String()
}

// Invisible reports whether a character shows as nothing, or as a plain space
// without being one.
func Invisible(r rune) bool {
	return !unicode.IsPrint(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// Shell quotes an argument for a POSIX shell.
func Shell(arg string) string { return "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'" }

// Integer is any count.
type Integer interface {
	~int | ~int64 | ~uint32 | ~uint64
}

// Count writes 1234567 as 1,234,567.
func Count[T Integer](n T) string {
	s := strconv.FormatInt(int64(n), 10)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Plural writes "1 client" or "2 clients".
func Plural[T Integer](n T, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case strings.HasSuffix(noun, "ch"):
		return Count(n) + " " + noun + "es"
	}
	return Count(n) + " " + noun + "s"
}

// Number keeps about three significant digits.
func Number(x float64) string {
	switch {
	case x == 0 || x >= 99.95:
		return Count(int64(math.Round(x)))
	case x >= 0.1:
		return strings.TrimSuffix(strconv.FormatFloat(x, 'f', 1, 64), ".0")
	}
	return strconv.FormatFloat(x, 'g', 1, 64)
}

// Rate writes messages per second.
func Rate(perSecond float64) string { return Number(perSecond) + " msg/s" }

// Bytes uses decimal units, as network sizing does.
func Bytes(n float64) string {
	units := []string{"B", "kB", "MB", "GB", "TB"}
	for n >= 999.5 && len(units) > 1 {
		n = n / 1000
		units = units[1:]
	}
	return Number(n) + " " + units[0]
}

// Percent writes a share of 0.5 as 50%.
func Percent(share float64) string {
	if share > 0 && share < 0.005 {
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", share*100)
}

// Duration keeps the two largest units and rounds down, so "at least" stays true.
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	pair := func(big time.Duration, bigUnit string, small time.Duration, smallUnit string) string {
		if d%big < small {
			return fmt.Sprintf("%d%s", d/big, bigUnit)
		}
		return fmt.Sprintf("%d%s%d%s", d/big, bigUnit, d%big/small, smallUnit)
	}
	switch {
	case d >= 10*day:
		return fmt.Sprintf("%dd", d/day)
	case d >= 2*day:
		return pair(day, "d", time.Hour, "h")
	case d >= time.Hour:
		return pair(time.Hour, "h", time.Minute, "m")
	case d >= time.Minute:
		return pair(time.Minute, "m", time.Second, "s")
	}
	return fmt.Sprintf("%ds", max(d, 0)/time.Second)
}

// Seconds is Duration for a figure in seconds, to the nearest one.
func Seconds(s float64) string { return Duration(time.Duration(math.Round(s)) * time.Second) }

// Time writes a moment with its zone.
func Time(t time.Time) string { return t.Format("2006-01-02 15:04:05 MST") }

// List joins up to limit items, and counts the rest.
func List(items []string, limit int) string {
	if len(items) > limit {
		return fmt.Sprintf("%s and %s more", strings.Join(items[:limit], ", "), Count(len(items)-limit))
	}
	if n := len(items) - 1; n > 0 {
		return strings.Join(items[:n], ", ") + " and " + items[n]
	}
	return strings.Join(items, "")
}
