package sysreader

import (
	"encoding/csv"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

// A wrapping is where the broker's own text is in each line of one log. No wrapper is known by name: it is
// learnt from a line that is surely the broker's. It is made only of what comes before that text, and
// that is counted from the left, so nothing that a client puts in a line can move it.
type wrapping []layer

// layer is one wrapper. An envelope may hold another, or a prefix.
type layer struct {
	kind layerKind
	mark string
	nth  int
	// pad is the spaces after the one that ends a prefix.
	pad string
	// flagged is set if the prefix ends in F, or in P for a piece of a line, as a container runtime's does.
	flagged bool
	// stamped is set if the text starts with a timestamp, so that all spaces before it are the prefix's.
	stamped bool
}

type layerKind int

const (
	afterMark  layerKind = iota // the rest of the line, after the nth mark
	afterWords                  // the rest of the line, after nth words
	afterKey                    // the quoted string that follows the mark, as in JSON or logfmt
	inColumn                    // the nth column of CSV
)

// unwrapped is a line taken apart.
type unwrapped struct {
	text string
	// outside is the wrappers' own words.
	outside string
	// piece is set if a flag says that the line goes on, and ended if its line break is in its envelope.
	piece, ended bool
	padded       bool // spaces before the text are the wrapper's
}

// unwrap reports false for a line that is not wrapped in this way.
func (w wrapping) unwrap(line string) (unwrapped, bool) {
	u := unwrapped{text: line}
	for _, l := range w {
		before, text, after, ok := l.cut(u.text)
		if !ok {
			return unwrapped{text: line}, false
		}
		u.outside += before + after
		u.piece = u.piece || l.flagged && strings.HasSuffix(before, " P ")
		u.padded = l.stamped
		u.text = text
		if l.kind == afterKey {
			u.ended = u.ended || strings.HasSuffix(text, "\n")
			u.text = uncoloured(strings.TrimRight(text, "\r\n"))
		}
	}
	return u, true
}

func (l layer) cut(line string) (before, text, after string, ok bool) {
	end := 0
	switch l.kind {
	case inColumn:
		return cutColumn(line, l.nth)
	case afterWords:
		for range l.nth {
			word := strings.TrimLeft(line[end:], " \t")
			i := strings.IndexAny(word, " \t")
			if i < 0 {
				return "", "", "", false
			}
			end = len(line) - len(word) + i + 1
		}
	case afterMark, afterKey:
		for range l.nth {
			i := strings.Index(line[end:], l.mark)
			if i < 0 {
				return "", "", "", false
			}
			end += i + len(l.mark)
		}
	}
	if l.kind != afterKey {
		return line[:end], strings.TrimPrefix(line[end:], l.pad), "", true
	}
	text, after, ok = cutQuoted(line[end:])
	return line[:end], text, after, ok
}

func cutColumn(line string, nth int) (before, text, after string, ok bool) {
	columns, err := csv.NewReader(strings.NewReader(line)).Read()
	if err != nil || nth >= len(columns) {
		return "", "", "", false
	}
	return strings.Join(columns[:nth], " ") + " ", columns[nth], strings.Join(columns[nth+1:], " "), true
}

// cutQuoted reads the string that a text starts with. The journal writes one that has colours as a list of bytes.
func cutQuoted(text string) (value, rest string, ok bool) {
	if strings.HasPrefix(text, "[") {
		var bytes []byte
		end := strings.IndexByte(text, ']') + 1
		ok = json.Unmarshal([]byte(text[:end]), &bytes) == nil
		return string(bytes), text[end:], ok
	}
	if !strings.HasPrefix(text, `"`) {
		return "", "", false
	}
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			value, ok = unquote(text[:i+1])
			return value, text[i+1:], ok
		}
	}
	return "", "", false
}

// unquote knows Go's escapes, which logfmt has, and JSON's.
func unquote(quoted string) (string, bool) {
	if value, err := strconv.Unquote(quoted); err == nil {
		return value, true
	}
	var value string
	err := json.Unmarshal([]byte(quoted), &value)
	return value, err == nil
}

var colourCode = regexp.MustCompile("\x1b\\[[0-9;]*[A-Za-z]")

func uncoloured(line string) string {
	if strings.IndexByte(line, '\x1b') < 0 {
		return line
	}
	return colourCode.ReplaceAllString(line, "")
}
