package sysreader

import (
	"regexp"
	"strings"
	"time"
	"unicode"

	"mqttaudit/internal/evidence"
	"mqttaudit/sysreader/broker"
)

const (
	// maxPrefix is how far into a line the broker's text may start. The journal's JSON has about 1,500 bytes before it.
	maxPrefix = 8 << 10
	// maxEnvelopes is how many may be inside each other.
	maxEnvelopes = 3
	// maxOpening is as much of a text as it takes to tell whose it is.
	maxOpening = 2 << 10
)

// opener tells whether a text is one product's log line, from its very start.
type opener struct {
	product string
	opens   func(text string) bool
}

// newOpeners asks readers of their own, so that what they make of a text is no evidence.
func newOpeners() (list []opener) {
	scratch := evidence.NewStore().Source("", evidence.Stream)
	leaveOut := func(time.Time) (time.Time, bool) { return time.Time{}, false }
	for _, p := range products {
		switch {
		case p.OpensLogLine != nil:
			list = append(list, opener{p.Name, p.OpensLogLine()})
		case p.Log != nil:
			read := p.Log(scratch)
			list = append(list, opener{p.Name, func(text string) bool { return read(broker.LogLine{Text: text, Time: leaveOut}) }})
		}
	}
	return list
}

// sighting is a broker's text, found in a line.
type sighting struct {
	wrapping
	opener
}

func openerOf(openers []opener, text string) (opener, bool) {
	for _, o := range openers {
		if o.opens(text[:min(len(text), maxOpening)]) {
			return o, true
		}
	}
	return opener{}, false
}

// findText looks for the leftmost place at which a broker's text starts.
func findText(openers []opener, line string, depth int) (sighting, bool) {
	if o, ok := openerOf(openers, line); ok {
		return sighting{opener: o}, true
	}
	for i := 1; i < min(len(line), maxPrefix); i++ {
		if !strings.ContainsRune(" \t:=,|>]", rune(line[i-1])) || line[i] == ' ' || line[i] == '\t' {
			continue
		}
		if l, text, rest, ok := envelopeAt(line, i); ok && depth < maxEnvelopes {
			if s, found := findText(openers, uncoloured(strings.TrimRight(text, "\r\n")), depth+1); found {
				s.wrapping = append(wrapping{l}, s.wrapping...)
				return s, true
			}
			i = len(line) - len(rest)
		} else if o, ok := openerOf(openers, line[i:]); ok {
			return sighting{wrapping{prefixLayer(line, i)}, o}, true
		}
	}
	return sighting{}, false
}

// keyEnd is the name of a field, up to its value: "log": or "log"=> or msg=.
var keyEnd = regexp.MustCompile(`(?:"[^"\\]*" ?(?::|=>) ?|[\w.@-]+[=:] ?)$`)

// maxKey is the longest such name.
const maxKey = 64

// envelopeAt reads a quoted string that starts at i.
func envelopeAt(line string, i int) (l layer, text, rest string, ok bool) {
	if line[i] != '"' && line[i] != '[' {
		return l, "", "", false
	}
	if line[i-1] == ',' {
		l = columnLayer(line[:i])
		if _, text, _, ok = l.cut(line); ok {
			return l, text, line[min(len(line), i+len(text)+len(`""`)):], true
		}
	}
	key := keyEnd.FindString(line[max(0, i-maxKey):i])
	if key == "" || line[i] == '[' && key[0] != '"' {
		return l, "", "", false
	}
	text, rest, ok = cutQuoted(line[i:])
	return layer{kind: afterKey, mark: strings.Clone(key), nth: strings.Count(line[:i], key)}, text, rest, ok
}

// columnLayer counts the commas that are not in quotes.
func columnLayer(prefix string) layer {
	l := layer{kind: inColumn}
	for i, part := range strings.Split(prefix, `"`) {
		if i%2 == 0 {
			l.nth += strings.Count(part, ",")
		}
	}
	return l
}

// prefixLayer goes by the punctuation that ends a prefix, as its words change in length and number. With none, it counts them.
func prefixLayer(line string, end int) layer {
	prefix := line[:end]
	words := strings.TrimRight(prefix, " \t")
	l := layer{stamped: !unicode.IsLetter(rune(line[end])), pad: strings.Clone(prefix[min(end, len(words)+1):])}
	switch {
	case strings.HasSuffix(prefix, ","):
		return columnLayer(prefix)
	case strings.HasSuffix(prefix, "="):
		l.mark = prefix[strings.LastIndexAny(prefix, " \t")+1:]
	case words == "": // all lines are indented
		l.mark, l.pad = prefix, ""
	case words == prefix || strings.ContainsAny(words[len(words)-1:], ":|>])}"):
		l.mark = prefix[len(words)-1 : min(len(prefix), len(words)+1)]
	default:
		l.kind, l.nth = afterWords, len(strings.FieldsFunc(words, func(r rune) bool { return r == ' ' || r == '\t' }))
		l.flagged = strings.HasSuffix(prefix, " F ") || strings.HasSuffix(prefix, " P ")
		return l
	}
	l.mark, l.nth = strings.Clone(l.mark), strings.Count(prefix, l.mark)
	return l
}
