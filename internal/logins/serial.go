package logins

import "strings"

// longHex is a run of hex digits that is too long for a word.
const longHex = 8

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isHex(c byte) bool { return isDigit(c) || 'a' <= c && c <= 'f' || 'A' <= c && c <= 'F' }

func run(text string, of func(byte) bool) (n int) {
	for n < len(text) && of(text[n]) {
		n++
	}
	return n
}

// replaceSerials replaces each number, and each long run of hex digits. It runs for every right of every login, so it is no regexp.
func replaceSerials(text string, with func(serial string) string) string {
	var out strings.Builder
	out.Grow(len(text))
	for text != "" {
		n := run(text, isHex)
		if n < longHex {
			n = run(text, isDigit)
		}
		if n == 0 {
			out.WriteByte(text[0])
			text = text[1:]
			continue
		}
		out.WriteString(with(text[:n]))
		text = text[n:]
	}
	return out.String()
}

func shape(text string) string { return replaceSerials(text, func(string) string { return "*" }) }

func serials(text string) (list []string) {
	replaceSerials(text, func(serial string) string {
		list = append(list, serial)
		return ""
	})
	return list
}

// merge puts * for the numbers in which texts of one shape differ.
func merge(texts []string) string {
	numbers := serials(texts[0])
	for _, text := range texts[1:] {
		others := serials(text)
		for i := range numbers {
			if i >= len(others) || others[i] != numbers[i] { // a name may have a * of its own
				numbers[i] = "*"
			}
		}
	}
	next := -1
	return replaceSerials(texts[0], func(string) string {
		next++
		return numbers[next]
	})
}
