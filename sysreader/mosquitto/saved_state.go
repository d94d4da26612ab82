package mosquitto

import (
	"bytes"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/input"
)

// ReadSavedState reads a file of sessions, of whichever kind. One that breaks off
// gives what came before, and io.ErrUnexpectedEOF.
func ReadSavedState(path string, f *input.File) (evidence.Listing, error) {
	if err := f.Begin(); err != nil {
		return evidence.Listing{}, err
	}
	switch head, _ := f.Peek(len(dbMagic)); {
	case string(head) == dbMagic:
		return readDB(f.Reader)
	case bytes.HasPrefix(head, []byte("SQLite format 3")):
		return readSQLite(path, f)
	}
	return readTree(f.Reader)
}
