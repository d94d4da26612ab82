package report

import (
	"bufio"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

// JSON is the format that writes a value as it is, and holds only a little of the text at a time.
func JSON[T any]() Format[T] {
	return Format[T]{"json", []string{".json"}, func(w io.Writer, value T, _ Style) error {
		out := bufio.NewWriterSize(w, 64<<10)
		encoder := jsontext.NewEncoder(escaper{out}, model.JSONOptions, jsontext.WithIndent("  "))
		if err := json.MarshalEncode(encoder, value); err != nil {
			return err
		}
		return out.Flush()
	}}
}

// escaper applies escapeInvisible. An Encoder writes whole tokens, so no character is split.
type escaper struct{ io.Writer }

func (e escaper) Write(data []byte) (int, error) {
	if _, err := e.Writer.Write(escapeInvisible(data)); err != nil {
		return 0, err
	}
	return len(data), nil
}

// escapeInvisible escapes what JSON allows raw but a terminal would act on.
func escapeInvisible(data []byte) []byte {
	var out []byte
	done := 0
	for i := 0; i < len(data); i++ {
		if data[i] < 0x7F {
			continue
		}
		r, n := utf8.DecodeRune(data[i:])
		if show.Invisible(r) {
			out = append(out, data[done:i]...)
			for _, unit := range utf16.Encode([]rune{r}) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
			done = i + n
		}
		i += n - 1
	}
	if done == 0 {
		return data
	}
	return append(out, data[done:]...)
}
