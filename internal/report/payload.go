package report

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"mqttaudit/internal/show"
)

// Payload lays out the start of a payload of some size as JSON, text or hex.
// The text is not escaped.
func Payload(name string, start []byte, size int) string {
	kind := "text"
	body := string(start)
	if len(start) < size { // the cut may be inside a character
		body = strings.TrimRight(body, string(utf8.RuneError))
	}
	var indented bytes.Buffer
	switch {
	case len(start) == size && json.Indent(&indented, start, "", "  ") == nil:
		kind = "JSON"
		body = indented.String()
	case !utf8.ValidString(body) || strings.ContainsFunc(body, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }):
		kind = "hex"
		body = hex.Dump(start)
	}
	text := fmt.Sprintf("%s · %s · %s\n\n%s", show.Text(name), show.Plural(size, "byte"), kind, strings.TrimSuffix(body, "\n"))
	if len(start) < size {
		text += fmt.Sprintf("\n… cut here: %s more", show.Plural(size-len(start), "byte"))
	}
	return text
}
