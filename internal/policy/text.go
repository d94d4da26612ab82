package policy

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// DecodeText turns a file as an editor saved it into UTF-8.
func DecodeText(data []byte) (string, error) {
	// The library looks at 1,024 bytes, so it starts at the first that is not ASCII.
	// It ignores a last character that may be cut short, hence the line end.
	sample := bytes.TrimLeftFunc(data, func(r rune) bool { return r < utf8.RuneSelf })
	sample = append(bytes.Clone(sample), '\n')
	saved, _, _ := charset.DetermineEncoding(sample, "")
	text, _, err := transform.Bytes(unicode.BOMOverride(saved.NewDecoder()), data)
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), err
}
