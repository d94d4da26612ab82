package sysreader

import (
	"context"
	"errors"
	"fmt"
	"io"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/input"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/mosquitto"
)

// SavedState is a file of Mosquitto's sessions, of whichever kind.
type SavedState struct {
	source *evidence.Source
	path   string
	file   *input.File
}

// OpenSavedState opens such a file.
func OpenSavedState(store *evidence.Store, path string) (*SavedState, error) {
	f, err := input.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the snapshot: %w", err)
	}
	return &SavedState{store.Source("snapshot "+input.Name(path), evidence.File), path, f}, nil
}

// Load reads the file. One that breaks off gives what came before, and a gap.
func (s *SavedState) Load(context.Context) error {
	l, err := mosquitto.ReadSavedState(s.path, s.file)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		s.fail("it is cut short, so later sessions are missing")
	} else if err != nil {
		err = fmt.Errorf("%s: %w", s.path, err)
		s.fail(err.Error())
		return err
	}
	mosquitto.Product.Identify(s.source.Store(), "")
	s.source.List(s.file.Modified, l)
	return nil
}

func (s *SavedState) fail(cause string) {
	s.source.Gap(model.Gap{Code: model.SourceFailed, Affects: model.Clients | model.Subscriptions, Cause: cause})
}

// Follow returns at once: nothing tells when a file's content was true, so a newer one is no better.
func (*SavedState) Follow(context.Context) {}

// Close closes the file.
func (s *SavedState) Close() { _ = s.file.Close() }
