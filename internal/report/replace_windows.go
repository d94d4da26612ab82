package report

import (
	"bytes"
	"io"
	"os"
)

// replaceFile holds the text in memory until it is whole, as Windows cannot swap files atomically.
func replaceFile(path string, write func(io.Writer) error) error {
	var text bytes.Buffer
	if err := write(&text); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o644)
}
