package sysreader

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"mqttaudit/internal/input"
	"mqttaudit/internal/model"
)

// ReadSnapshot reads a file of Mosquitto's sessions, whichever kind it is. One
// that breaks off gives what came before, and a gap.
func ReadSnapshot(state *model.State, path string) error {
	f, err := input.Open(path)
	if err != nil {
		return fmt.Errorf("cannot read the snapshot: %w", err)
	}
	defer f.Close()
	if err := f.Begin(); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	var l model.Listing
	switch head, _ := f.Peek(len(mosquittoDBMagic)); {
	case string(head) == mosquittoDBMagic:
		l, err = readMosquittoDB(f.Reader)
	case bytes.HasPrefix(head, []byte("SQLite format 3")):
		l, err = readMosquittoSQLite(path, f)
	default:
		l, err = readMosquittoTree(f.Reader)
	}
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s: %w", path, err)
	}
	mosquitto.identify(state, "")
	source := state.Source("snapshot "+input.Name(path), model.File)
	if err != nil {
		source.Gap(model.GapFailed, "it is cut short, so later sessions are missing")
	}
	source.List(f.Modified, l)
	return nil
}
