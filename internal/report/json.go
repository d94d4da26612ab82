package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

const jsonIndent = "  "

// JSON is the format that writes a value as it is.
func JSON[T any]() Format[T] {
	return Format[T]{"json", []string{".json"}, func(w io.Writer, value T, _ Style) error {
		data, err := json.MarshalIndent(value, "", jsonIndent)
		if err == nil {
			_, err = w.Write(append(escapeInvisible(data), '\n'))
		}
		return err
	}}
}

// auditJSON writes what JSON does, but the long lists a row at a time. In one
// piece, the text of a large site takes more memory than the audit itself.
func auditJSON(w io.Writer, r *model.Result, style Style) error {
	outline := *r
	outline.Findings = r.Findings[:0]
	outline.Subscriptions = r.Subscriptions[:0]
	outline.Clients = r.Clients[:0]
	outline.Topics = r.Topics[:0]
	var text bytes.Buffer
	if err := JSON[*model.Result]().Write(&text, &outline, style); err != nil {
		return err
	}

	out := bufio.NewWriterSize(w, 64<<10)
	for line := range bytes.Lines(text.Bytes()) {
		var err error
		field, _, _ := bytes.Cut(line, []byte(":"))
		switch string(field) { // the indent tells these from nested fields of the same name
		case jsonIndent + `"findings"`:
			err = fillList(out, line, r.Findings)
		case jsonIndent + `"subscriptions"`:
			err = fillList(out, line, r.Subscriptions)
		case jsonIndent + `"clients"`:
			err = fillList(out, line, r.Clients)
		case jsonIndent + `"topics"`:
			err = fillList(out, line, r.Topics)
		default:
			_, err = out.Write(line)
		}
		if err != nil {
			return err
		}
	}
	return out.Flush()
}

// fillList writes a line of the outline, with the rows inside its empty list.
// The writer keeps its first error, so only the last write is checked.
func fillList[T any](out *bufio.Writer, line []byte, rows []T) error {
	if len(rows) == 0 {
		_, err := out.Write(line)
		return err
	}
	const rowIndent = jsonIndent + jsonIndent
	var row bytes.Buffer
	encoder := json.NewEncoder(&row)
	encoder.SetIndent(rowIndent, jsonIndent)

	before, after, _ := bytes.Cut(line, []byte("[]"))
	_, _ = out.Write(before)
	lead := "[\n" + rowIndent
	for i := range rows {
		row.Reset()
		if err := encoder.Encode(&rows[i]); err != nil {
			return err
		}
		_, _ = out.WriteString(lead)
		_, _ = out.Write(escapeInvisible(bytes.TrimSuffix(row.Bytes(), []byte("\n"))))
		lead = ",\n" + rowIndent
	}
	_, err := fmt.Fprintf(out, "\n%s]%s", jsonIndent, after)
	return err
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
