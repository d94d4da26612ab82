package adminapi

import (
	"fmt"
	"time"

	"mqttaudit/internal/evidence"
)

// Listing is what one poll found.
type Listing struct {
	evidence.Listing
	At time.Time // when its first request was made
}

// NoteHidden records, as a sentence, something that this API never shows this login.
func (l *Listing) NoteHidden(format string, args ...any) {
	l.Omit(fmt.Sprintf(format, args...))
}

// NoteMissingRows records, as a sentence, that rows are missing which other polls may have had.
func (l *Listing) NoteMissingRows(format string, args ...any) {
	l.NoteHidden(format, args...)
	l.Short = true
}
